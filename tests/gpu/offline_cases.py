"""The calls whose programs are compiled offline. `T` stands for the dtype."""

from dataclasses import dataclass

FLOATS = ("f32", "f16", "bf16")


@dataclass(frozen=True)
class Case:
    call: str
    # The contiguous inputs and outputs of its passes over whole tensors, which must move 16 bytes
    # at a time. 0 where it has none.
    loads: int
    stores: int
    dtypes: tuple[str, ...] = ("f32",)


CASES = [
    Case("probe", 0, 0),
    Case("gelu T[1048576]", 1, 1, FLOATS),
    Case("eval silu(a)*b+c T[1024,1024] T[1024,1024] T[1024]", 3, 1, ("f16",)),
    Case("add T[1048576] T[1048576]", 2, 1, ("i8",)),
    Case("add T[1024,1023] T[1023,1024]T", 0, 0),
    Case("reduce_sum T[16777216]", 1, 0, FLOATS),
    Case("reduce_max axes=0 T[64,1048576]", 1, 0, FLOATS),
    Case("argmax T[8192,1024]", 1, 0, ("f32", "f16")),
    Case("softmax T[4096,1024]", 1, 1, FLOATS),
    Case("softmax T[256,16384]", 1, 1, ("f32", "f16")),
    Case("log_softmax T[16777216]", 1, 1),
    Case("softmax axis=0 T[512,4096]", 1, 1),
    Case("softmax_backward T[512,8192] T[512,8192]", 2, 1, ("f32", "bf16")),
    Case("layer_norm T[4096,1024] T[1024] T[1024]", 1, 1, FLOATS),
    Case("rms_norm T[256,16384] T[16384]", 1, 1, ("f32", "f16")),
    Case("layer_norm_backward T[512,8192] T[512,8192] T[8192] f32[512] f32[512]", 2, 1, FLOATS),
    Case("rms_norm_backward T[512,8191] T[512,8191] T[8191] f32[512]", 0, 0, ("f16",)),
    Case("rms_norm_backward T[4096,1024] T[4096,1024] T[1024] f32[4096]", 2, 1),
    Case("group_norm_backward groups=32 T[8,256,256] T[8,256,256] none f32[8,32] f32[8,32]", 2, 1),
    Case("batch_norm layout=NHWC T[256,4096] f32[4096] f32[4096]", 1, 1),
    Case("batch_norm T[64,64,4096] f32[64] f32[64]", 1, 1, FLOATS),
    Case("batch_norm layout=NHWC T[64,4096,64] f32[64] f32[64]", 1, 1, FLOATS),
    Case("batch_norm_backward T[64,64,4096] T[64,64,4096] none f32[64] f32[64]", 2, 1),
    Case("batch_norm_backward layout=NHWC T[262144,64] T[262144,64] none f32[64] f32[64]", 2, 1),
    Case("clone T[1024,1024]T", 0, 0, ("f32", "f16")),
    Case("index_select T[4096,1024] i64[512]", 1, 1, ("f32", "f16")),
    Case("gather_elements axis=1 T[1024,1024] i64[1024,64]", 0, 0),
    Case("index_add T[4096,1024] i64[512] T[512,1024]", 1, 1, ("f32", "f16")),
    Case("cumsum axis=1 T[4096,1024]", 1, 1, FLOATS),
    Case("cumsum axis=0 T[16,1048576]", 1, 1),
    Case("arange stop=1048576", 0, 0),
    Case("normal shape=1048576 dtype=T seed=1", 0, 1),
    Case("dropout seed=1 T[1048576]", 1, 1, FLOATS),
    Case("matmul T[2048,2048] T[2048,2048]", 2, 1, FLOATS),
    Case("matmul T[64,2048] T[2048,2048]T", 2, 1, ("f32", "f16")),
    Case("matmul T[512,8192] T[8192,2048]", 2, 1),
    Case("matmul T[1,4096] T[4096,4096]", 1, 0, FLOATS),
    Case("matmul T[1,4096] T[4096,4096]T", 2, 0, ("f32", "f16")),
    Case("matmul T[1,16384] T[16384,4096]", 1, 0, ("f16",)),
    Case("matmul T[1,16384] T[4096,16384]T", 2, 0, ("f16",)),
    Case("matmul f32[1,4096] T[4096,4096]", 1, 0, ("f16",)),
    Case("conv2d padding=1,1,1,1 activation=relu T[8,64,56,56] T[64,64,3,3] T[64]", 1, 1),
    Case("conv2d padding=1,1,1,1 layout=NHWC T[8,56,56,64] T[64,64,3,3]", 2, 1, ("f32", "f16")),
    Case("conv2d padding=1,1,1,1 groups=64 layout=NHWC T[8,56,56,64] T[64,1,3,3]", 1, 1, FLOATS),
    Case("max_pool2d kernel=2,2 T[8,64,56,56]", 0, 0),
]
