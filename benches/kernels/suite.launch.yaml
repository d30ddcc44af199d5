# `WAVE` is the wave size. The sizes are also those of `host.c`.
define: {N: 512}
launches:
  - name: hash
    kernel: hash
    grid: 2048
    workgroup: 256
    args:
      - {name: out, type: u32, count: 1 << 19}
      - {name: a, type: u32, count: 1 << 19, fill: random}
  - name: layernorm
    kernel: layernorm
    grid: 1024 * WAVE / 256
    workgroup: 256
    args:
      - {name: out, type: f16, shape: [1024, 2048]}
      - {name: a, type: f16, shape: [1024, 2048], fill: "random(-1.0, 2.0)"}
      - {name: b, type: f16, count: 2048, fill: random}
  - name: softmax
    kernel: softmax
    grid: 2048 * WAVE / 256
    workgroup: 256
    args:
      - {name: out, type: f32, shape: [2048, 1024]}
      - {name: a, type: f32, shape: [2048, 1024], fill: "random(-8.0, 8.0)"}
  - name: attention
    kernel: attention
    grid: 64
    workgroup: 64
    args:
      - {name: out, type: f32, shape: [256, 128]}
      - {name: a, type: f16, shape: [256, 128], fill: "random(-0.5, 0.5)"}
      - {name: b, type: f16, shape: [64, 256, 128], fill: "random(-1.0, 1.0)"}
      - {name: c, type: f16, shape: [64, 256, 128], fill: random}
  - name: reduce
    kernel: reduce
    grid: 256
    workgroup: 256
    args:
      - {name: out, type: f32, count: 256}
      - {name: a, type: f32, shape: [256, 16384], fill: random}
  - name: transpose
    kernel: transpose
    grid: [16, 16]
    workgroup: 256
    args:
      - {name: out, type: f32, shape: [1024, 1024]}
      - {name: a, type: f32, shape: [1024, 1024], fill: random}
  - name: quantise
    kernel: quantise
    grid: 2048
    workgroup: 256
    args:
      - {name: out, type: i8, count: 1 << 22}
      - {name: a, type: bf16, count: 1 << 22, fill: "random(-2.0, 2.0)"}
  - name: gate
    kernel: gate
    grid: 1024
    workgroup: 256
    args:
      - {name: out, type: f16, count: 1 << 21}
      - {name: a, type: f16, count: 1 << 21, fill: "random(-4.0, 4.0)"}
      - {name: b, type: f16, count: 1 << 21, fill: random}
  - name: mandelbrot
    kernel: mandelbrot
    grid: 1024
    workgroup: 256
    args:
      - {name: out, type: u32, shape: [512, 512]}
  - name: histogram
    kernel: histogram
    grid: 256
    workgroup: 256
    args:
      - {name: out, type: u32, count: 256, fill: zero}
      - {name: a, type: u32, count: 1 << 20, fill: random}
  - name: gemm
    kernel: gemm
    grid: [N / 128, N / 128]
    workgroup: 4 * WAVE
    args:
      - {name: out, type: f32, shape: [N, N]}
      - {name: a, type: f16, shape: [N, N], fill: "random(-1.0, 1.0)"}
      - {name: b, type: f16, shape: [N, N], fill: "random(-1.0, 1.0)"}
      - {name: n, type: u32, value: N}
