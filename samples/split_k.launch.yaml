define: {S: 4}
launches:
  - name: split_k
    buffers:
      - {name: a, type: f32, shape: [16, depth], fill: randn}
      - {name: b, type: f32, shape: [depth, 16], fill: randn}
      - {name: ws, type: f32, shape: [S, 16, 16]}
      - name: c
        type: f32
        shape: [16, 16]
        expect: "sum(k, depth, a[row, k] * b[k, col])"
        tolerance: {abs: 1e-4}
    steps:
      - kernel: part
        grid: S
        workgroup: 256
        args:
          - {name: ws, buffer: ws}
          - {name: a, buffer: a}
          - {name: b, buffer: b}
          - {name: depth, type: u32, value: 128}
          - {name: slice, type: u32, value: depth / S}
      - kernel: reduce
        grid: 4
        workgroup: 64
        args:
          - {name: out, buffer: c}
          - {name: in, buffer: ws}
          - {name: slices, type: u32, value: S}
