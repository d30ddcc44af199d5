launches:
  - name: two-groups
    grid: [2]
    workgroup: [128]
    args:
      - {name: out, type: u32, shape: [2, 128], expect: "src[i / 128 * 128 + 127 - i % 128]"}
      - {name: src, type: u32, shape: [2, 128], fill: iota}
