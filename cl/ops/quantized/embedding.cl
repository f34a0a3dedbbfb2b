/*
 * Rows of a quantised weight, in both schedules. A task makes RUN vectors of one row. The host has
 * bound OUT, and defined position_t as the type of the indices.
 */
#include "ops/indexing/axis.cl"
#include "ops/quantized/along_k.cl"

__kernel void quantized_embedding(const __global position_t *indices, const __global int *weight,
                                  __global OUT_t *out, __global fault_record *fault,
                                  indexed_axis rows, embedding_args p,
                                  task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    FOR_EACH_TASK (task, range) {
        index_t row = task, first = split_off(&row, p.runs) * (RUN * WIDTH);
        long n = resolve(indices[p.index_offset + row * p.index_stride], rows, fault);
        for (index_t k = first; k < least(first + RUN * WIDTH, p.k); k += WIDTH) {
            f32_vector values = 0;
            if (n != -1) {
                stored_weights stored;
                fetch_weights(&stored, weight, &p.weight, (index_t)n, k);
                values = dequantize(&stored);
            }
            STORE_OUT(out + p.out_offset + row * p.row_stride + k * p.column_stride,
                      p.column_stride, least(p.k - k, WIDTH), values);
        }
    }
    KERNEL_EXIT
}
