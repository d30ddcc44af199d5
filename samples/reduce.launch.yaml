launches:
  - name: eight-groups
    grid: [8]
    workgroup: [256]
    args:
      - {name: sums, type: u32, count: 8, expect: "sum(k, 256, x[256 * i + k])"}
      - {name: x, type: u32, count: 2048, fill: "i * i % 1000"}
