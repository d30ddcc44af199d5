# It is small, so that a save checks all of it. To fill a GPU: -D M=2048 -D N=2048 -D K=2048
define: {TILE: 64, M: 128}
launches:
  - name: gemm
    grid: [N / TILE, M / TILE]
    workgroup: [256]
    args:
      - name: c
        type: f32
        shape: [M, N]
        expect: "sum(k, K, a[row, k] * b[col, k])"
        tolerance: {abs: 1e-3, rel: 1e-4}
      - {name: a, type: f16, shape: [M, K], fill: random}
      - {name: b, type: f16, shape: [N, K], fill: random}
      - {name: N, type: u32, value: 128}
      - {name: K, type: u32, value: 256}
