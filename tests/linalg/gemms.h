/* GEMMs in f32 that each way of multiplying must get right. */
#ifndef TESTS_LINALG_GEMMS_H
#define TESTS_LINALG_GEMMS_H

#include "linalg/trial.h"

/* clang-format off */
#define GEMM(reason, ...) {.why = reason, .call = "matmul", .inputs = __VA_ARGS__}

/* CLBlast takes all of these. */
static const trial blas_gemms[] = {
    GEMM("odd sizes", {{"37,53"}, {"53,71"}}, {"37,71"}),
    GEMM("whole tiles", {{"64,32"}, {"32,128"}}, {"64,128"}),
    GEMM("one past a tile", {{"65,17"}, {"17,65"}}, {"65,65"}),
    GEMM("one short of a tile", {{"63,15"}, {"15,63"}}, {"63,63"}),
    GEMM("a K of one", {{"7,1"}, {"1,33"}}, {"7,33"}),
    GEMM("several chunks of K", {{"13,1100"}, {"1100,20"}}, {"13,20"}),
    GEMM("several blocks of rows", {{"1601,3"}, {"3,18"}}, {"1601,18"}),
    GEMM("a transposed", {{"21,35", "1,21"}, {"35,40"}}, {"21,40"}),
    GEMM("b transposed", {{"21,35"}, {"35,83", "1,35"}}, {"21,83"}),
    GEMM("both transposed", {{"21,35", "1,21"}, {"35,40", "1,35"}}, {"21,40"}),
    GEMM("the output transposed", {{"21,35"}, {"35,40"}}, {"21,40", "1,21"}),
    GEMM("slices at odd offsets", {{"40,36", "48,1", 3}, {"36,44", "64,1", 5}},
         {"40,44", "56,1", 7}),
    GEMM("a row", {{"1,301"}, {"301,2200"}}, {"1,2200"}),
    GEMM("a row and a transposed matrix", {{"301"}, {"301,77", "1,301"}}, {"77"}),
    GEMM("a column", {{"77,301"}, {"301"}}, {"77"}),
    GEMM("two vectors", {{"4001"}, {"4001"}}, {""}),
    GEMM("a packed batch", {{"3,9,11"}, {"3,11,13"}}, {"3,9,13"}),
    GEMM("a batch of rows", {{"5,1,40"}, {"5,40,21"}}, {"5,1,21"}),
    GEMM("b broadcast", {{"2,3,9,11"}, {"11,13"}}, {"2,3,9,13"}),
    GEMM("a broadcast", {{"9,11"}, {"4,11,13"}}, {"4,9,13"}),
    GEMM("each broadcast in turn", {{"2,1,3,1,4,5"}, {"3,1,2,5,6"}}, {"2,3,3,2,4,6"}),
    GEMM("heads side by side", {{"2,3,10,8", "240,8,24,1"}, {"2,3,8,10", "240,8,1,24"}},
         {"2,3,10,10", "300,10,30,1"}),
};
/* clang-format on */

#endif
