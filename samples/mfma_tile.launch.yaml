# The matrix cores add in their own order, so the comparison has a tolerance.
launches:
  - name: depth-32
    grid: [1]
    workgroup: [64]
    args:
      - name: c
        type: f32
        shape: [16, 16]
        expect: "sum(k, depth, a[i / 16 * depth + k] * b[k * 16 + i % 16])"
        tolerance: {abs: 1e-5}
      - {name: a, type: f32, shape: [16, 32], fill: random}
      - {name: b, type: f32, shape: [32, 16], fill: random}
      - {name: depth, type: u32, value: 32}
