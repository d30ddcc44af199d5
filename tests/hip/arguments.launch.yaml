launches:
  - name: two_local
    kernel: two_local
    grid: 1
    workgroup: 64
    lds: 512
    args:
      - {name: out, type: u32, count: 64, expect: 1063 - i}
      - {name: a, type: u32, value: 0}
      - {name: b, type: u32, value: 256}
  - {name: only_hidden, kernel: only_hidden, grid: 1, workgroup: 64}
