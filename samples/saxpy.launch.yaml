# The kernel takes 256 work-items a workgroup. 1000 leaves the last workgroup partly idle.
launches:
  - name: small
    grid: [4]
    workgroup: [256]
    args:
      - {name: y, type: f32, count: 1000, fill: random, expect: "a * x[i] + y[i]", tolerance: {rel: 1e-6}}
      - {name: x, type: f32, count: 1000, fill: random}
      - {name: a, type: f32, value: 2.0}
      - {name: n, type: u32, value: 1000}
