# A buffer with no contents starts poisoned, so a kernel that stores nothing cannot pass.
launches:
  - name: six
    grid: [1]
    workgroup: [1]
    args:
      - {name: out, type: f32, count: 1, expect: 6.0}
      - {name: value, type: f32, value: 6.0}
  - name: seven-and-a-half
    grid: [1]
    workgroup: [1]
    args:
      - {name: out, type: f32, count: 1, expect: 7.5}
      - {name: value, type: f32, value: 7.5}
