#include "verify/calls/table.h"

#include <string.h>

#include "verify/calls/workload.h"

#define ONLY(dtype) CLARION_DTYPE_BIT(CLARION_##dtype)
#define F32_F16 (ONLY(F32) | ONLY(F16))
#define FLOATS (ONLY(F32) | DTYPES_HALF)

/* The line, its uses, and then any further fields of call_row. */
#define ROW(text, ...)                                                                             \
    {                                                                                              \
        .line = (text), .uses = __VA_ARGS__                                                        \
    }

/* clang-format off */
static const call_row rows[] = {
    /* Elementwise. */
    ROW("add f32[3,37] f32[37]", USE_TOUR),
    ROW("add f32[37,131] f32[131]", USE_FAULTS),
    ROW("add f32[1021,260] f32[1021,260]", USE_SPLIT),
    ROW("add i8[S] i8[S]", USE_OFFLINE, 2, 1),
    ROW("add T[1024,1023] T[1023,1024]'", USE_OFFLINE, 0, 0, FLOATS),
    ROW("add f32[N,1024] f32[N,1024]", USE_TUNE_VECTORS),
    ROW("multiply c64[3,11] c64[3,1]", USE_TOUR, .is_strided = true),
    ROW("floor_divide i32[37] i32[37]", USE_TOUR),
    ROW("gelu f16[67]", USE_TOUR),
    ROW("gelu f32[4099]", USE_FAULTS),
    ROW("gelu T[N,1024]", USE_OFFLINE | USE_TUNE_VECTORS, 1, 1, FLOATS),
    ROW("silu f16[N,1024]", USE_TUNE_VECTORS),
    ROW("cast dtype=bf16 i64[37]<1000", USE_TOUR),
    ROW("cast dtype=f16 i64[S]", USE_OFFLINE),
    ROW("equal f16[S] f16[S]", USE_OFFLINE, 2, 1),
    ROW("pow f16[S] f16[S]", USE_OFFLINE, 2, 1),
    ROW("floor_divide f16[S] f16[S]", USE_OFFLINE, 2, 1),
    ROW("cast dtype=f16 T[S]", USE_BENCH),
    ROW("where bool[S] T[S] T[S]", USE_BENCH),
    ROW("eval silu(a)*b+c T[S] T[S] T[L]", USE_OFFLINE, 3, 1, FLOATS),

    /* Reductions: over the inner axis, over an outer one, and in two passes. */
    ROW("reduce_sum axes=1 f32[3,71]", USE_TOUR),
    ROW("reduce_sum axes=1 f32[19,1031]", USE_FAULTS),
    ROW("reduce_sum axes=1 f32[1021,260]", USE_SPLIT),
    ROW("reduce_sum axes=1 f32[N,1024]", USE_TUNE_VECTORS),
    ROW("reduce_sum axes=0 f32[35,19]", USE_TOUR),
    ROW("reduce_sum axes=0 f32[N,1024]", USE_TUNE_VECTORS),
    ROW("reduce_sum f32[70001]", USE_FAULTS),
    ROW("reduce_sum f32[1100000]", USE_SPLIT_WIDE),
    ROW("reduce_sum T[16777216]", USE_OFFLINE, 1, 0, FLOATS),
    ROW("reduce_sum axes=0 f16[4096,4096]", USE_OFFLINE, 1, 0),
    ROW("reduce_mean f32[20011]", USE_TOUR),
    ROW("reduce_max axes=0 T[64,1048576]", USE_OFFLINE, 1, 0, FLOATS),
    ROW("reduce_all axes=1 bool[3,71]<2", USE_TOUR),
    ROW("argmax axis=1 f32[3,71]", USE_TOUR),
    ROW("argmax T[8192,1024]", USE_OFFLINE, 1, 0, FLOATS),
    ROW("argmax axis=0 f32[301,67]", USE_FAULTS),
    ROW("argmax axis=0 f32[64,16388]", USE_SPLIT_WIDE),
    ROW("argmin axis=0 f16[8192,1024]", USE_OFFLINE),
    ROW("argmin axis=0 f32[35,19]", USE_TOUR),
    ROW("top_k k=5 f32[3,71]", USE_TOUR),
    ROW("top_k k=600 f32[2100]", USE_TOUR), /* Its lists are merged. */
    ROW("top_k k=9 f32[2,1031]", USE_FAULTS),
    ROW("top_k k=600 f32[2100]", USE_FAULTS),
    ROW("top_k k=7 f32[1021,260]", USE_SPLIT),
    ROW("top_k k=4096 T[16,65536]", USE_OFFLINE, .dtypes = FLOATS),
    ROW("top_k k=50 i64[151936]", USE_OFFLINE),
    ROW("top_k k=1 T[S]", USE_BENCH),
    ROW("add_n f32[300] f32[300] f32[300]", USE_FAULTS),

    /* Images: vectors along a resized axis, along the channels, and in several launches. */
    ROW("resize sizes=7,21 f32[2,3,10]", USE_TOUR),
    ROW("resize sizes=5,7 axes=0,1 mode=linear f32[3,4,19]", USE_TOUR),
    ROW("resize sizes=9,31 mode=cubic antialias=true f32[3,21,70]", USE_FAULTS),
    ROW("resize sizes=37 coordinates=tf_crop_and_resize region=-0.2,1.1 f32[19,21]", USE_FAULTS),
    ROW("resize sizes=130,261 mode=linear f32[9,64,100]", USE_SPLIT),
    ROW("resize sizes=256,256 T[64,128,128]", USE_OFFLINE, 0, 0, F32_F16),
    ROW("resize sizes=256,256 mode=linear T[64,128,128]", USE_OFFLINE, 0, 0, FLOATS),
    ROW("resize sizes=256,256 mode=cubic f32[64,128,128]", USE_OFFLINE, 0, 1),
    ROW("resize sizes=256,256 axes=0,1 f32[128,128,64]", USE_OFFLINE, 1, 1),
    ROW("resize sizes=256,256 axes=0,1 mode=linear T[128,128,64]", USE_OFFLINE, 1, 1, F32_F16),
    ROW("resize sizes=L mode=linear scales=1.5 T[S]", USE_BENCH),
    ROW("resize sizes=L scales=1.5 T[S]", USE_BENCH),
    ROW("grid_sample f32[2,5,3,4] f32[2,3,7,2]", USE_TOUR),
    ROW("grid_sample mode=cubic padding=reflection f32[2,5,9,11] f32[2,19,31,2]", USE_FAULTS),
    ROW("grid_sample f32[2,9,31,33] f32[2,130,131,2]", USE_SPLIT),
    ROW("grid_sample T[4,64,128,128] T[4,128,128,2]", USE_OFFLINE, 0, 0, FLOATS),
    ROW("grid_sample T[4,4096,64]' T[4,16384,1]", USE_OFFLINE, 0, 0, F32_F16),
    ROW("grid_sample T[1,N,L] T[1,L,1]", USE_BENCH),

    /* Softmax: rows that fit in registers, rows in chunks, and an outer axis. */
    ROW("softmax axis=1 f32[3,71]", USE_TOUR),
    ROW("softmax f32[13,517]", USE_FAULTS),
    ROW("softmax f32[5,37]", USE_FAULTS, .option = "primitives_only=true"),
    ROW("softmax f32[1021,260]", USE_SPLIT),
    ROW("softmax T[S]", USE_OFFLINE, 1, 1, FLOATS),
    ROW("softmax T[256,16384]", USE_OFFLINE, 1, 1, FLOATS),
    ROW("softmax T[256,8192]", USE_OFFLINE, 1, 1, FLOATS),
    ROW("softmax f32[N,1000]", USE_TUNE_VECTORS),
    ROW("softmax f32[20001]", USE_FAULTS),
    ROW("softmax f32[9,40000]", USE_SPLIT_WIDE),
    ROW("log_softmax T[16777216]", USE_OFFLINE, 1, 1, FLOATS),
    ROW("softmax axis=1 f32[3,7,19]", USE_TOUR),
    ROW("softmax axis=0 f32[33,8200]", USE_SPLIT_WIDE),
    ROW("softmax axis=0 T[512,4096]", USE_OFFLINE, 1, 1, FLOATS),
    ROW("softmax axis=0 T[256,4096]", USE_OFFLINE, 1, 1, FLOATS),
    ROW("softmax axis=0 f16[128,4096]", USE_OFFLINE, 1, 1),
    ROW("log_softmax axis=0 f32[601,19]", USE_TOUR),
    ROW("log_softmax axis=0 f32[70,45]", USE_FAULTS),
    ROW("softmax_backward axis=1 f32[3,71]<1 f32[3,71]", USE_TOUR),
    ROW("softmax_backward axis=0 T[256,4096] T[256,4096]", USE_OFFLINE, 2, 1, ONLY(F32)),
    ROW("softmax_backward axis=0 T[128,4096] T[128,4096]", USE_OFFLINE, 2, 1, FLOATS),
    ROW("softmax_backward axis=0 T[64,4096] T[64,4096]", USE_OFFLINE, 2, 1, ONLY(F16)),
    ROW("log_softmax_backward T[512,4096] T[512,4096]", USE_OFFLINE, 2, 1, FLOATS),
    ROW("softmax_backward T[512,8192] T[512,8192]", USE_OFFLINE, 2, 1, FLOATS),

    /* Norms. */
    ROW("layer_norm f32[3,71] f32[71] f32[71]", USE_TOUR),
    ROW("layer_norm f32[13,517] f32[517] f32[517]", USE_FAULTS),
    ROW("layer_norm f32[1021,260]", USE_SPLIT),
    ROW("layer_norm T[S] T[L] T[L]", USE_OFFLINE, 1, 1, FLOATS),
    ROW("layer_norm f32[N,768]", USE_TUNE_VECTORS),
    ROW("rms_norm f32[1,9001] f32[9001]", USE_TOUR),
    ROW("rms_norm T[256,16384] T[16384]", USE_OFFLINE, 1, 1, FLOATS),
    ROW("layer_norm T[256,8192] T[8192] T[8192]", USE_OFFLINE, 1, 1, FLOATS),
    ROW("add_layer_norm f32[3,71] f32[3,71] f32[71] f32[71] f32[71]", USE_TOUR),
    ROW("add_rms_norm f32[13,517] f32[13,517] none f32[517]", USE_FAULTS),
    ROW("add_layer_norm T[S] T[S] T[L] T[L] T[L]", USE_OFFLINE | USE_BENCH, 2, 2, FLOATS),
    ROW("add_layer_norm T[256,8192] T[256,8192] T[8192] T[8192] T[8192]", USE_OFFLINE, 2, 2, F32_F16),
    ROW("add_layer_norm T[256,4096] T[256,4096] T[4096] T[4096] T[4096]", USE_OFFLINE, 2, 2, F32_F16),
    ROW("add_rms_norm T[S] T[S] none T[L]", USE_BENCH),
    ROW("instance_norm T[4,64,16384]", USE_OFFLINE, 1, 1, FLOATS),
    ROW("instance_norm T[4,64,8192]", USE_OFFLINE, 1, 1, FLOATS),
    ROW("instance_norm f16[4,64,4096]", USE_OFFLINE, 1, 1),
    ROW("instance_norm T[4,64,2048]", USE_OFFLINE, 1, 1, FLOATS),
    ROW("instance_norm f32[1,2,190,191]", USE_FAULTS),
    ROW("group_norm groups=2 f32[2,4,37] f32[4] f32[4]", USE_TOUR),
    ROW("group_norm groups=3 layout=NHWC f32[2,31,29,24]", USE_FAULTS),
    ROW("group_norm groups=1 T[S]", USE_BENCH),
    ROW("batch_norm T[S] T[C] T[C]", USE_BENCH),
    ROW("batch_norm f32[5,8,80,80] f32[8] f32[8]", USE_SPLIT_WIDE),
    ROW("batch_norm T[64,64,4096] f32[64] f32[64]", USE_OFFLINE, 1, 1, FLOATS),
    ROW("batch_norm layout=NHWC f32[2,9,19] f32[19] f32[19]", USE_TOUR),
    ROW("batch_norm layout=NHWC f32[5,80,80,8] f32[8] f32[8]", USE_SPLIT_WIDE),
    ROW("batch_norm layout=NHWC f32[512,4096] f32[4096] f32[4096]", USE_OFFLINE, 1, 1),
    ROW("batch_norm layout=NHWC T[256,4096] f32[4096] f32[4096]", USE_OFFLINE, 1, 1, FLOATS),
    ROW("batch_norm layout=NHWC T[128,4096] f32[4096] f32[4096]", USE_OFFLINE, 1, 1, FLOATS),
    ROW("batch_norm layout=NHWC f16[32,4096] f32[4096] f32[4096]", USE_OFFLINE, 1, 1),
    ROW("batch_norm layout=NHWC T[64,4096,64] f32[64] f32[64]", USE_OFFLINE, 1, 1, FLOATS),
    ROW("batch_norm_inference T[S] T[L] T[L]", USE_BENCH),

    /* The norms' gradients. */
    ROW("layer_norm_backward f32[5,37] f32[5,37] f32[37] f32[5] f32[5]", USE_TOUR),
    ROW("layer_norm_backward T[512,8192] T[512,8192] T[8192] f32[512] f32[512]", USE_OFFLINE, 2, 1,
        FLOATS),
    ROW("layer_norm_backward T[512,4096] T[512,4096] T[4096] f32[512] f32[512]", USE_OFFLINE, 2, 1,
        FLOATS),
    ROW("layer_norm_backward T[512,2048] T[512,2048] T[2048] f32[512] f32[512]", USE_OFFLINE, 2, 1,
        FLOATS),
    ROW("layer_norm_backward T[512,512] T[512,512] T[512] f32[512] f32[512]", USE_OFFLINE, 2, 1,
        FLOATS),
    ROW("layer_norm_backward T[S] T[S] T[L] F[R] F[R]", USE_BENCH),
    ROW("layer_norm_backward T[S] T[S] none F[N] F[N]", USE_BENCH),
    ROW("rms_norm_backward f32[1021,260] f32[1021,260] f32[260] f32[1021]", USE_SPLIT_WIDE),
    ROW("rms_norm_backward f16[512,4095] f16[512,4095] f16[4095] f32[512]", USE_OFFLINE),
    ROW("rms_norm_backward T[S] T[S] T[L] F[R]", USE_OFFLINE | USE_BENCH, 2, 1, FLOATS),
    ROW("rms_norm_backward T[S] T[S] none F[N]", USE_BENCH),
    ROW("instance_norm_backward T[8,64,8192] T[8,64,8192] none f32[512] f32[512]", USE_OFFLINE,
        2, 1, FLOATS),
    ROW("instance_norm_backward T[8,64,4096] T[8,64,4096] none f32[512] f32[512]", USE_OFFLINE,
        2, 1, FLOATS),
    ROW("instance_norm_backward T[8,64,1024] T[8,64,1024] none f32[512] f32[512]", USE_OFFLINE,
        2, 1, FLOATS),
    ROW("instance_norm_backward T[S] T[S] T[C] F[P] F[P]", USE_BENCH),
    ROW("group_norm_backward groups=32 T[8,256,256] T[8,256,256] none F[8,G] F[8,G]", USE_OFFLINE,
        2, 1, FLOATS),
    ROW("group_norm_backward groups=1 T[S] T[S] T[C] F[N,G] F[N,G]", USE_BENCH),
    ROW("batch_norm_backward f32[2,3,37] f32[2,3,37] f32[3] f32[3] f32[3]", USE_TOUR),
    ROW("batch_norm_backward T[64,64,4096] T[64,64,4096] none F[64] F[64]", USE_OFFLINE, 2, 1,
        FLOATS),
    ROW("batch_norm_backward T[S] T[S] T[C] F[C] F[C]", USE_BENCH),
    ROW("batch_norm_backward layout=NHWC f32[2,9,19] f32[2,9,19] f32[19] f32[19] f32[19]",
        USE_TOUR),
    ROW("batch_norm_backward layout=NHWC T[256,4096] T[256,4096] none F[4096] F[4096]", USE_OFFLINE,
        2, 1, ONLY(F32)),
    ROW("batch_norm_backward layout=NHWC T[128,4096] T[128,4096] none F[4096] F[4096]", USE_OFFLINE,
        2, 1, FLOATS),
    ROW("batch_norm_backward layout=NHWC T[64,4096] T[64,4096] none F[4096] F[4096]", USE_OFFLINE,
        2, 1, FLOATS),
    ROW("batch_norm_backward layout=NHWC T[32,4096] T[32,4096] none F[4096] F[4096]", USE_OFFLINE,
        2, 1, ONLY(F16)),
    ROW("batch_norm_backward layout=NHWC T[262144,64] T[262144,64] none F[64] F[64]", USE_OFFLINE,
        2, 1, FLOATS),

    /* Training steps. */
    ROW("bn_apply F[C] F[C] F[C] F[C] T[S]", USE_BENCH),
    ROW("bn_add_relu_avgpool T[S] F[C] F[C] F[C] F[C] T[S]", USE_BENCH),
    ROW("bn_centered_dot T[S] T[S] F[C]", USE_BENCH),
    ROW("bn_backward_input F[C] F[C] F[C] T[S] F[C] F[C] F[C] T[S]", USE_BENCH),
    ROW("relu_bn_backward_input F[C] F[C] F[C] F[C] F[C] F[C] T[S] T[S] T[S]", USE_BENCH),
    ROW("relu_dual_bn_backward_input F[C] F[C] F[C] F[C] F[C] T[S] F[C] F[C] F[C] T[S] F[C] F[C] "
        "F[C] T[S] T[S] T[S]", USE_BENCH),
    ROW("adagrad_da T[S] T[S] T[S] T[S] T[] T[] T[] i32[]", USE_BENCH),
    ROW("adamw T[S] T[S] T[S] T[S]", USE_BENCH),
    ROW("cross_entropy T[S] i64[R]<L", USE_BENCH),
    ROW("cross_entropy_backward T[S] i64[R]<L", USE_BENCH),

    /* Views and copies. */
    ROW("reshape shape=E T[S]", USE_BENCH),
    ROW("unsqueeze axes=0 T[S]", USE_BENCH),
    ROW("expand shape=2,S T[S]", USE_BENCH),
    ROW("transpose perm=1,0 T[N,L]", USE_BENCH),
    ROW("slice starts=0 ends=1 T[S]", USE_BENCH),
    ROW("as_strided shape=E strides=1 T[S]", USE_BENCH),
    ROW("item indices=0 T[E]", USE_BENCH),
    ROW("meshgrid T[N] T[L]", USE_BENCH),
    ROW("matrix_transpose f32[37,35]", USE_TOUR),
    ROW("clone f32[1021,260]'", USE_SPLIT),
    ROW("clone T[1024,1024]'", USE_OFFLINE, 0, 0, FLOATS),
    ROW("concat axis=1 f32[9,70] f32[9,33]", USE_FAULTS),
    ROW("tile repeats=2 T[S]", USE_BENCH),
    ROW("pad before=1 after=1 T[S]", USE_BENCH),
    ROW("pad before=1 after=1 T[E]", USE_BENCH),

    /* Gathers, scatters and scans. */
    ROW("index_select f32[5,19] i64[7]<5", USE_TOUR),
    ROW("index_select f32[7,131] i64[45]<7", USE_FAULTS),
    ROW("index_select T[S] i64[A]<A", USE_OFFLINE | USE_BENCH, 1, 1, FLOATS),
    ROW("gather f32[1021,260] i64[1000]<1021", USE_SPLIT),
    ROW("gather T[S] i64[A]<A", USE_BENCH),
    ROW("gather_elements axis=1 f32[3,9] i32[3,5]<10", USE_TOUR), /* 9 is out of range. */
    ROW("gather_elements axis=-1 T[S] i64[S]<A", USE_OFFLINE | USE_BENCH, 0, 0, FLOATS),
    ROW("gather_nd T[S] i64[N,1]<N", USE_BENCH),
    ROW("index_add f32[5,19] i64[7]<5 f32[7,19]", USE_TOUR),
    ROW("index_add f32[7,131] i64[45]<7 f32[45,131]", USE_FAULTS),
    ROW("index_add f32[7,40000] i64[9]<7 f32[9,40000]", USE_SPLIT_WIDE),
    ROW("index_add T[S] i64[A]<A T[S]", USE_OFFLINE | USE_BENCH, 1, 1, FLOATS),
    ROW("scatter_elements axis=1 f32[3,9] i32[3,5]<10 f32[3,5]", USE_TOUR), /* 9 is too large. */
    ROW("scatter_elements reduction=max f32[7,13] i64[45,13]<7 f32[45,13]", USE_FAULTS),
    ROW("scatter_elements axis=-1 T[S] i64[S]<A T[S]", USE_OFFLINE | USE_BENCH, 0, 0, FLOATS),
    ROW("scatter_elements reduction=add f32[S] i64[S]<A f32[S]", USE_OFFLINE),
    ROW("scatter_nd reduction=mul f32[5,5,19] i64[7,2]<5 f32[7,19]", USE_TOUR),
    ROW("scatter_nd f32[7,131] i64[45,1]<7 f32[45,131]", USE_FAULTS),
    ROW("scatter_nd f32[1021,260] i64[1000,1]<1021 f32[1000,260]", USE_SPLIT_WIDE),
    ROW("scatter_nd T[S] i64[N,1]<N T[S]", USE_OFFLINE | USE_BENCH, 1, 1, FLOATS),
    ROW("nonzero_static capacity=150 i32[3,71]<2", USE_TOUR),
    ROW("nonzero_static capacity=900 i32[2,1031]<2", USE_FAULTS),
    ROW("nonzero_static capacity=200000 i32[1021,260]<2", USE_SPLIT_WIDE),
    ROW("nonzero_static capacity=1024 T[S]", USE_OFFLINE | USE_BENCH, 0, 0, FLOATS),
    ROW("nonzero_static capacity=1024 bool[S]", USE_OFFLINE),
    ROW("cumsum axis=1 f32[3,71]", USE_TOUR),
    ROW("cumsum axis=1 f32[1021,260]", USE_SPLIT),
    ROW("cumsum axis=-1 T[S]", USE_OFFLINE | USE_BENCH, 1, 1, FLOATS),
    ROW("cumsum axis=0 f32[40001]", USE_FAULTS),
    ROW("cumsum axis=0 f32[71,19]", USE_TOUR | USE_FAULTS),
    ROW("cumsum axis=0 T[16,1048576]", USE_OFFLINE, 1, 1, FLOATS),

    /* Attention. */
    ROW("rope f32[2,3,22] f32[5,11] f32[5,11] i64[3]<5", USE_TOUR),
    ROW("rope rotary_dim=70 f32[3,37,80] f32[50,35] f32[50,35] i64[37]<50", USE_FAULTS),
    ROW("rope f32[8,1021,66] f32[50,33] f32[50,33] i64[1021]<50", USE_SPLIT),
    ROW("rope T[32,1024,128] T[4096,64] T[4096,64] i64[1024]<4096", USE_OFFLINE, 4, 2, FLOATS),
    ROW("rope interleaved=true T[32,1024,128] f32[1024,64] f32[1024,64]", USE_OFFLINE, 4, 2, FLOATS),
    ROW("rope T[S] T[N,H] T[N,H] i64[R]<N", USE_BENCH),
    ROW("rope rotary_dim=2 T[S] T[N,1] T[N,1] i64[R]<N", USE_BENCH), /* For an odd L. */
    ROW("attention causal=true f32[1,2,19,6] f32[1,1,37,6] f32[1,1,37,6] bool[19,37]", USE_TOUR),
    ROW("attention causal=true f32[2,4,150,16] f32[2,2,150,16] f32[2,2,150,16]", USE_SPLIT_WIDE),
    ROW("attention causal=true T[1,32,1024,128] T[1,8,1024,128] T[1,8,1024,128]", USE_OFFLINE, .dtypes = DTYPES_HALF),
    ROW("attention f32[8,12,128,32] f32[8,12,128,32] f32[8,12,128,32] f32[8,1,1,128]", USE_OFFLINE, 2, 1),
    ROW("attention soft_cap=50 f32[1,8,512,256] f32[1,4,512,256] f32[1,4,512,256] bool[512,512]", USE_OFFLINE, 2, 1),
    ROW("attention f32[1,16,1,64] f32[1,16,1500,64] f32[1,16,1500,64]", USE_OFFLINE, 2, 1),
    /* A prompt: S itself, or else N queries. */
    ROW("attention causal=true T[S] T[S] T[S]", USE_BENCH),
    ROW("attention causal=true T[1,8,N,64] T[1,8,N,64] T[1,8,N,64]", USE_BENCH),
    /* Decoding, with a context that is split; and a prompt, which has a launch to append. */
    ROW("cached_attention causal=true f32[1,3,1,8] f32[1,1,1,8] f32[1,1,1,8] f32[1,1,515,8] f32[1,1,515,8] "
        "none none f32[5,4] f32[5,4] i64[1]<5", USE_TOUR | USE_FAULTS),
    ROW("cached_attention causal=true f32[1,2,5,8] f32[1,1,5,8] f32[1,1,5,8] f32[1,1,9,8] f32[1,1,9,8] "
        "none i32[1]<10 f32[9,4] f32[9,4]", USE_TOUR),
    ROW("cached_attention causal=true T[1,32,1,128] T[1,8,1,128] T[1,8,1,128] T[1,8,4096,128] T[1,8,4096,128] "
        "none i32[1]<4096 T[4096,64] T[4096,64]", USE_OFFLINE, 2, 1, FLOATS),
    ROW("cached_attention causal=true f32[1,64,1,96] f32[1,8,1,96] f32[1,8,1,96] f16[1,8,4096,96] f16[1,8,4096,96] "
        "f32[4096] i32[1]<4096", USE_OFFLINE, 2, 1),
    ROW("cached_attention causal=true T[1,9,128,64] T[1,3,128,64] T[1,3,128,64] T[1,3,2176,64] T[1,3,2176,64] "
        "none i32[1]<2176 T[2176,32] T[2176,32]", USE_OFFLINE, .dtypes = FLOATS),
    /* One token after a context of N, with Llama 3's heads. */
    ROW("cached_attention causal=true T[1,32,1,128] T[1,8,1,128] T[1,8,1,128] T[1,8,N,128] T[1,8,N,128] "
        "none none T[N,64] T[N,64]", USE_BENCH),

    /* Creation and random numbers. */
    ROW("full shape=S dtype=T value=1", USE_BENCH),
    ROW("full_like value=1 T[S]", USE_BENCH),
    ROW("arange stop=37", USE_TOUR),
    ROW("arange stop=3001 dtype=i32", USE_FAULTS),
    ROW("arange stop=100000 dtype=i64", USE_SPLIT_WIDE),
    ROW("arange stop=1048576 dtype=T", USE_OFFLINE, 0, 0, FLOATS),
    ROW("arange stop=E dtype=T", USE_BENCH),
    ROW("uniform shape=3001 seed=7", USE_FAULTS),
    ROW("uniform shape=1021,260 seed=1", USE_SPLIT),
    ROW("uniform shape=S dtype=T seed=1", USE_BENCH),
    ROW("normal shape=37 seed=1", USE_TOUR),
    ROW("normal shape=S dtype=T seed=1", USE_OFFLINE | USE_BENCH, 0, 1, FLOATS),
    ROW("bernoulli_mask shape=S dtype=T p=0.5 seed=1", USE_BENCH),
    ROW("dropout seed=1 f32[3,37]", USE_TOUR),
    ROW("dropout seed=1 f32[1021,260]", USE_SPLIT_WIDE),
    ROW("dropout seed=1 T[S]", USE_OFFLINE | USE_BENCH, 1, 1, FLOATS),
    ROW("dropout_backward bool[S] T[S]", USE_BENCH),

    /* GEMM, also with a transposed B and with split-K. */
    ROW("matmul f32[17,19] f32[19,21]", USE_TOUR),
    ROW("matmul i64[17,19] i64[19,21]", USE_TOUR), /* Its masks are widened, which Mesa 22.3 gets wrong. */
    ROW("matmul f32[124,19] f32[19,121]", USE_TOUR), /* A large tile, on a device of few units. */
    ROW("matmul f32[70,45] f32[45,67]", USE_FAULTS),
    ROW("matmul c64[9,11] c64[11,13]", USE_FAULTS),
    ROW("matmul f32[1021,260] f32[260,500]", USE_SPLIT),
    /* A tile's vectors have four lanes, so only those of f32 are 16 bytes wide. */
    ROW("matmul f32[2048,2048] f32[2048,2048]", USE_OFFLINE, 2, 1),
    ROW("matmul T[2048,2048] T[2048,2048]", USE_OFFLINE, .dtypes = DTYPES_HALF),
    ROW("matmul f32[64,2048] f32[2048,2048]'", USE_OFFLINE, 2, 1),
    ROW("matmul f16[64,2048] f16[2048,2048]'", USE_OFFLINE),
    ROW("matmul f32[512,8192] f32[8192,2048]", USE_OFFLINE, 2, 1),
    ROW("matmul T[2047,2047]' T[2047,2047]", USE_OFFLINE, .dtypes = F32_F16),
    ROW("matmul f32[12,128,128] f32[12,128,32]", USE_OFFLINE, 2, 1),
    ROW("matmul T[S] T[S]", USE_BENCH),
    ROW("matmul T[S] T[L,L]", USE_BENCH),
    ROW("matmul f32[N,1024] f32[1024,1024]", USE_TUNE_GEMM),
    ROW("matmul f16[N,768] f16[768,768]", USE_TUNE_GEMM),
    ROW("linear activation=relu f16[17,19] f16[21,19] f16[21] f16[17,21]", USE_TOUR),
    ROW("linear f32[512,768] f32[768,768] f32[768] f32[512,768]", USE_OFFLINE, 3, 1),
    ROW("linear f16[512,768] f16[768,768] f16[768] f16[512,768]", USE_OFFLINE),
    ROW("linear activation=relu f32[17,131] f32[6,131] f32[6] f32[17,6]", USE_TOUR), /* Split-K. */
    ROW("matmul T[64,65536] T[65536,64]", USE_OFFLINE, .dtypes = FLOATS),
    ROW("linear T[S] T[L,L]", USE_BENCH),
#ifdef HAVE_CLBLAST
    ROW("matmul f32[70,45] f32[45,67]", USE_FAULTS, .option = "gemm=clblast"),
    ROW("matmul f32[3,9,11] f32[3,11,13]", USE_FAULTS, .option = "gemm=clblast"),
    ROW("matmul f32[385,70] f32[70,300]", USE_SPLIT, .option = "gemm=clblast"),
    ROW("matmul f32[70,385]' f32[300,70]'", USE_SPLIT, .option = "gemm=clblast"),
    ROW("matmul f32[3,130,70] f32[1,70,140]", USE_SPLIT, .option = "gemm=clblast"),
#endif

    /* GEMV, and a few rows. */
    ROW("matmul f32[1,37] f32[37,21]", USE_TOUR),
    ROW("matmul f32[21,37] f32[37]", USE_TOUR),
    ROW("matmul f32[3,37] f32[37,21]", USE_TOUR),
    ROW("linear activation=relu f16[3,37] f16[21,37] f16[21] f16[3,21]", USE_TOUR),
    ROW("matmul f32[13,37] f32[37,21]", USE_TOUR),
    ROW("matmul f32[2,2103] f32[2103,6]", USE_TOUR), /* Split-K, on a GPU of many units. */
    ROW("matmul f32[1,301] f32[301,77]", USE_FAULTS),
    ROW("matmul f32[1,64] f32[64,16388]", USE_SPLIT),
    ROW("matmul T[1,4096] T[4096,4096]", USE_OFFLINE, 1, 0, FLOATS),
    ROW("matmul T[1,4096] T[4096,4096]'", USE_OFFLINE, 2, 0, F32_F16),
    ROW("matmul f16[1,16384] f16[16384,4096]", USE_OFFLINE, 1, 0),
    ROW("matmul f16[1,16384] f16[4096,16384]'", USE_OFFLINE, 2, 0),
    ROW("matmul f32[1,4096] f16[4096,4096]", USE_OFFLINE, 1, 0),
    ROW("matmul T[2,4095] T[4096,4095]'", USE_OFFLINE, .dtypes = FLOATS),
    ROW("matmul T[4,4096] T[4096,4096]", USE_OFFLINE, .dtypes = F32_F16),
    ROW("matmul T[8,4096] T[4096,4096]'", USE_OFFLINE, .dtypes = FLOATS),
    ROW("matmul T[8,4095] T[4095,4095]", USE_OFFLINE, .dtypes = F32_F16),
    ROW("matmul T[16,4096] T[4096,4096]", USE_OFFLINE, .dtypes = FLOATS),
    ROW("matmul T[16,4095] T[4096,4095]'", USE_OFFLINE, .dtypes = FLOATS),
    ROW("linear activation=gelu T[16,4096] T[4096,4096] T[4096] T[16,4096]", USE_OFFLINE, .dtypes = F32_F16),

    /* Quantised weights: one row, a few and many, each with x as it is and in int8. */
    ROW("quantized_linear in_features=70 f32[1,70] u8[21,3,16]<256 f32[21,3] u8[21,2]<256 f32[21] f32[1,21]", USE_TOUR),
    ROW("quantized_linear bits=8 gated=true activation=silu int8_activations=true f16[5,64] u8[32,2,32]<256 f16[32,2]", USE_TOUR),
    ROW("quantized_linear bits=2 block=16 in_features=37 f32[19,37] u8[21,3,4]<256 f32[21,3] f32[21,3]", USE_TOUR),
    ROW("quantized_linear in_features=301 f32[3,301] u8[77,10,16]<256 f32[77,10] u8[77,5]<256", USE_FAULTS),
    ROW("quantized_linear f32[4,512] u8[1021,16,16]<256 f32[1021,16]", USE_SPLIT_WIDE),
    ROW("quantized_linear T[1,4096] u8[4096,128,16] T[4096,128]", USE_OFFLINE, 4, 0, FLOATS),
    ROW("quantized_linear gated=true activation=silu f32[1,576] u8[3072,18,16] f32[3072,18]", USE_OFFLINE, 8),
    ROW("quantized_linear bits=8 in_features=4095 f16[4,4095] u8[4096,128,32] f16[4096,128] f16[4096,128]", USE_OFFLINE, 4),
    ROW("quantized_linear bits=2 gated=true activation=silu f32[8,4096] u8[4096,128,8] f32[4096,128]", USE_OFFLINE, 4),
    ROW("quantized_linear int8_activations=true f32[1,1536] u8[576,48,16] f32[576,48]", USE_OFFLINE, 4),
    ROW("quantized_linear int8_activations=true block=128 T[512,4096] u8[4096,32,64] T[4096,32] u8[4096,16]", USE_OFFLINE, .dtypes = F32_F16),
    ROW("quantized_linear int8_activations=true gated=true activation=silu f32[128,576] u8[3072,18,16] f32[3072,18]", USE_OFFLINE, 8),
    ROW("quantized_linear T[512,4096] u8[4096,128,16] T[4096,128] u8[4096,64]", USE_OFFLINE, .dtypes = F32_F16),
    ROW("quantized_linear in_features=L T[S] u8[L,B,Q]<256 T[L,B]", USE_BENCH),
    ROW("quantized_embedding in_features=70 i64[5]<21 u8[21,3,16]<256 f16[21,3] u8[21,2]<256", USE_TOUR),
    ROW("quantized_embedding i32[37]<77 u8[77,10,16]<256 f32[77,10]", USE_FAULTS),
    ROW("quantized_embedding i64[512] u8[32000,128,16] T[32000,128] u8[32000,64]", USE_OFFLINE, .dtypes = FLOATS),
    ROW("quantized_embedding in_features=L i64[R]<N u8[N,B,Q]<256 T[N,B]", USE_BENCH),

    /* Inference on 8-bit integers. */
    ROW("quantize f32[3,37] f32[37] i8[37]", USE_TOUR),
    ROW("quantize T[S] T[1] u8[1]", USE_OFFLINE | USE_BENCH),
    ROW("dequantize T[S] f32[1] T[1]", USE_BENCH),
    ROW("dynamic_quantize f32[3,37]", USE_TOUR),
    ROW("dynamic_quantize f32[131,137]", USE_FAULTS),
    ROW("dynamic_quantize f32[1021,260]", USE_SPLIT_WIDE),
    ROW("dynamic_quantize f32[S]", USE_OFFLINE, 1),
    ROW("int8_linear u8[7,37]<256 i8[21,37]<128 none u8[1]<256 none i8[21]<128", USE_TOUR),
    ROW("int8_linear u8[37,131]<256 u8[77,131]<256 none u8[1]<256 none u8[77]<256 i32[77]", USE_FAULTS),
    ROW("int8_linear u8[260,128]<256 i8[260,128]<128", USE_SPLIT_WIDE),
    ROW("int8_linear u8[1024,1023] i8[1023,1023]", USE_OFFLINE, 1),
    ROW("int8_linear activation=gelu u8[1024,384] i8[1536,384] f32[1] u8[1] f32[1536] none f32[1536] f32[1024,1536]", USE_OFFLINE, 2, 1),
    ROW("int8_linear T[S] i8[L,L] f32[1] T[1] f32[L]", USE_BENCH),
    ROW("int8_conv2d padding=1 u8[1,3,4,5] i8[5,3,3,3] f32[1] u8[1] f32[5] i8[5] i32[5] none none none none none f32[1] i8[1]", USE_TOUR),
    ROW("int8_conv2d padding=1 groups=5 layout=NHWC u8[1,3,4,5]<256 u8[5,1,3,3]<256 none u8[1]<256", USE_TOUR),
    ROW("int8_conv2d padding=1 layout=NHWC u8[8,56,56,64] i8[64,64,3,3] f32[1] u8[1] f32[64] none i32[64] u8[8,56,56,64] f32[1] u8[1] f32[1] u8[1] f32[1] u8[1]", USE_OFFLINE, 1),
    ROW("int8_conv2d padding=1 groups=64 layout=NHWC u8[8,56,56,64] i8[64,1,3,3] f32[1] u8[1] f32[64] none i32[64] none none none none none f32[1] u8[1]", USE_OFFLINE),
    ROW("int8_conv2d padding=1 layout=NHWC T[S] i8[C,C,3,3] f32[1] T[1] f32[C] none i32[C] none none none none none f32[1] T[1]", USE_BENCH),

    /* Convolutions, depthwise ones, and pooling. */
    ROW("conv2d padding=1 f32[1,2,4,9] f32[5,2,3,3] f32[5]", USE_TOUR),
    ROW("conv2d padding=1 f32[1,5,13,14] f32[9,5,3,3] f32[9]", USE_FAULTS),
    ROW("conv2d padding=1 f32[5,8,80,80] f32[8,8,3,3]", USE_SPLIT_WIDE),
    ROW("conv2d padding=1 activation=relu f32[8,64,56,56] f32[64,64,3,3] f32[64]", USE_OFFLINE, 1, 1),
    ROW("conv2d padding=1 activation=relu T[8,64,56,56] T[64,64,3,3] T[64]", USE_OFFLINE,
        .dtypes = DTYPES_HALF),
    ROW("conv2d padding=1 T[S] T[C,C,3,3]", USE_BENCH),
    ROW("conv2d f32[1,64,N,30] f32[64,64,3,3]", USE_TUNE_GEMM),
    ROW("conv2d padding=1 layout=NHWC f32[1,4,5,3] f32[5,3,3,3] none f32[1,4,5,5]", USE_TOUR),
    ROW("conv2d padding=1 layout=NHWC f32[8,56,56,64] f32[64,64,3,3]", USE_OFFLINE, 2, 1),
    ROW("conv2d padding=1 layout=NHWC T[8,56,56,64] T[64,64,3,3]", USE_OFFLINE,
        .dtypes = DTYPES_HALF),
    /* The end of a ResNet's bottleneck. */
    ROW("conv2d activation=relu layout=NHWC f32[8,56,56,64] f32[256,64,1,1] f32[256] f32[8,56,56,256]",
        USE_OFFLINE),
    ROW("conv2d stride=2 padding=3 layout=NHWC f32[8,224,224,3] f32[64,3,7,7]", USE_OFFLINE),
    ROW("conv2d padding=1 groups=3 f32[1,3,5,19] f32[3,1,3,3]", USE_TOUR),
    ROW("conv2d padding=1 groups=8 f32[5,8,80,80] f32[8,1,3,3]", USE_SPLIT_WIDE),
    ROW("conv2d padding=1 groups=64 layout=NHWC T[8,56,56,64] T[64,1,3,3]", USE_OFFLINE, 1, 1,
        FLOATS),
    ROW("conv2d padding=1 groups=64 T[8,64,56,56] T[64,1,3,3]", USE_OFFLINE, 0, 0, F32_F16),
    ROW("max_pool2d kernel=3 stride=2 f32[8,64,56,56]", USE_OFFLINE),
    ROW("max_pool2d kernel=2 layout=NHWC f32[1,5,5,19]", USE_TOUR),
    ROW("max_pool2d kernel=3 f32[2,3,29,31]", USE_FAULTS),
    ROW("max_pool2d kernel=2 f32[5,8,80,80]", USE_SPLIT),
    ROW("max_pool2d kernel=2 T[8,64,56,56]", USE_OFFLINE, 0, 0, FLOATS),
    ROW("max_pool2d kernel=2 T[S]", USE_BENCH),
    ROW("avg_pool2d kernel=2 T[S]", USE_BENCH),

    /* Their gradients. */
    ROW("conv2d_backward padding=1 T[S] T[C,C,3,3] T[S]", USE_BENCH),
    ROW("max_pool2d_backward kernel=2 layout=NHWC f32[1,5,5,19] f32[1,2,2,19]", USE_TOUR),
    ROW("max_pool2d_backward kernel=3 stride=2 f32[2,3,29,31] f32[2,3,14,15]", USE_FAULTS),
    ROW("max_pool2d_backward kernel=3 stride=2 T[8,64,56,56] T[8,64,27,27]", USE_OFFLINE, 0, 0, FLOATS),
    ROW("max_pool2d_backward kernel=2 layout=NHWC f32[8,56,56,64] f32[8,28,28,64]", USE_OFFLINE, 1, 1),
    ROW("max_pool2d_backward kernel=3 stride=1 padding=1 T[S] T[S]", USE_BENCH),
    ROW("avg_pool2d_backward kernel=3 stride=2 f32[1,5,5,7] f32[1,5,2,3]", USE_TOUR),
    ROW("avg_pool2d_backward kernel=2 T[8,64,56,56] T[8,64,28,28]", USE_OFFLINE, 0, 0, F32_F16),
    ROW("avg_pool2d_backward kernel=2 layout=NHWC f32[8,56,56,64] f32[8,28,28,64]", USE_OFFLINE, 1, 1),
    ROW("avg_pool2d_backward kernel=3 stride=1 padding=1 T[S] T[S]", USE_BENCH),

    /* Transposed convolutions and volumes. A second row to time is for an S that is no volume. */
    ROW("conv_transpose2d stride=2 padding=1 f32[1,3,4,9] f32[3,5,3,3] f32[5]", USE_TOUR),
    ROW("conv_transpose2d stride=2 f32[1,5,7,9] f32[5,9,3,3] f32[9]", USE_FAULTS),
    ROW("conv_transpose2d stride=2 padding=1 T[8,64,28,28] T[64,32,4,4] T[32]", USE_OFFLINE, 0, 0, FLOATS),
    ROW("conv_transpose2d stride=2 padding=1 layout=NHWC T[8,28,28,64] T[64,32,4,4] T[32]",
        USE_OFFLINE, 0, 0, F32_F16),
    ROW("conv_transpose2d stride=2 groups=64 f32[8,64,28,28] f32[64,1,3,3]", USE_OFFLINE),
    ROW("conv_transpose2d stride=2 groups=64 layout=NHWC f32[8,28,28,64] f32[64,1,3,3]", USE_OFFLINE),
    ROW("conv_transpose2d stride=2 T[S] T[C,C,2,2]", USE_BENCH),
    ROW("conv_transpose3d stride=2 groups=5 layout=NHWC f32[1,2,3,4,5] f32[5,1,3,3,3]", USE_TOUR),
    ROW("conv_transpose3d stride=2 T[S] T[C,C,2,2,2]", USE_BENCH),
    ROW("conv_transpose3d stride=2 T[N,C,4,4,L] T[C,C,2,2,2]", USE_BENCH),
    ROW("conv3d padding=1 f32[2,3,4,5,6] f32[5,3,3,3,3] f32[5]", USE_FAULTS),
    ROW("conv3d padding=1 T[S] T[C,C,3,3,3]", USE_BENCH),
    ROW("conv3d padding=1 T[N,C,4,4,L] T[C,C,3,3,3]", USE_BENCH),
    ROW("avg_pool3d kernel=2,1,9 dilation=2 padding=1,0,4 f32[1,2,3,2,21]", USE_TOUR),
    ROW("max_pool3d kernel=2 f32[2,3,5,6,19]", USE_FAULTS),
    ROW("max_pool3d kernel=3 T[2,16,32,32,32]", USE_OFFLINE, 0, 0, FLOATS),
    ROW("avg_pool3d kernel=3 T[2,16,32,32,32]", USE_OFFLINE, 0, 0, F32_F16),
    ROW("max_pool3d kernel=2 T[S]", USE_BENCH),
    ROW("max_pool3d kernel=2 T[N,C,4,4,L]", USE_BENCH),
    ROW("avg_pool3d kernel=2 T[S]", USE_BENCH),
    ROW("avg_pool3d kernel=2 T[N,C,4,4,L]", USE_BENCH),
};
/* clang-format on */

const call_row *call_row_at(unsigned uses, int index)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if ((rows[i].uses & uses) && index-- == 0)
            return &rows[i];
    return NULL;
}

int call_row_count(unsigned uses)
{
    int count = 0;
    while (call_row_at(uses, count))
        count++;
    return count;
}

static clarion_status parse_and_check(const char *line, const call_variables *variables,
                                      call_spec *spec, clarion_message *error)
{
    TRY(call_spec_parse(line, variables, spec, error));
    return workload_check(spec, error);
}

clarion_status call_for_bench(const clarion_op_info *op, const call_variables *variables,
                              call_spec *spec, clarion_message *error)
{
    clarion_message line;
    message_set(&line, "%s ", op->name);
    clarion_status status = CLARION_OK;
    const call_row *row;
    for (int i = 0; (row = call_row_at(USE_BENCH, i)); i++) {
        if (strncmp(row->line, line.text, strlen(line.text)) != 0)
            continue;
        status = parse_and_check(row->line, variables, spec, error);
        if (status == CLARION_OK)
            return status;
    }
    TRY(status);

    const clarion_parameter_info *input;
    for (size_t i = 0; (input = clarion_op_input(op->id, i)); i++) {
        if (input->flags & CLARION_PARAMETER_OPTIONAL)
            message_append(&line, " none");
        else
            message_append(&line,
                           input->flags & CLARION_PARAMETER_VARIADIC ? " T[S] T[S]" : " T[S]");
    }
    return parse_and_check(line.text, variables, spec, error);
}
