#include "opencl/launch/registers.h"

/*
 * Registers for each work-item. The usual share keeps several loads in flight at full occupancy.
 * The largest, which all operands divide, leaves a GPU with 128 registers enough for the rest.
 */
enum { USUAL_OPERAND_BYTES = 64, MOST_BYTES = 256 };

bool register_plan_choose(register_plan *h, const register_request *request)
{
    int64_t usual = max_i64(USUAL_OPERAND_BYTES / request->vector_bytes, 1);
    int64_t most = max_i64(MOST_BYTES / request->operands / request->vector_bytes, usual);
    int64_t rows = ceil_power_of_two(request->rows);
    bool is_adjacent = request->neighbours == 0;
    int64_t wanted = ceil_power_of_two(gpu_threads_for(request->vectors, usual, is_adjacent));

    h->row_group =
        gpu_row_group_shape(request->group_size, rows * wanted, request->neighbours, is_adjacent);
    h->row_threads = max_i64(h->row_group.size / rows, 1);
    int64_t needed = ceil_power_of_two(divide_up(request->vectors, h->row_threads));
    bool fits = rows <= h->row_group.size && needed <= most;
    h->thread_vectors = fits ? max_i64(needed, usual) : usual;
    return fits;
}
