#include "opencl/launch/registers.h"

/*
 * Bytes of registers for each thread. The usual amount keeps several loads in flight at full
 * occupancy. The most, for all operands together, leaves enough of a GPU's 128 registers free.
 */
enum { USUAL_OPERAND_BYTES = 64, MOST_BYTES = 256 };

bool register_plan_choose(register_plan *plan, const register_request *request)
{
    int64_t usual = max_i64(USUAL_OPERAND_BYTES / request->vector_bytes, 1);
    int64_t most = max_i64(MOST_BYTES / request->operands / request->vector_bytes, usual);
    int64_t rows = ceil_power_of_two(request->rows);
    bool is_adjacent = request->neighbours == 0;
    int64_t wanted = ceil_power_of_two(gpu_threads_for(request->vectors, usual, is_adjacent));

    plan->row_group =
        gpu_row_group_shape(request->group_size, rows * wanted, request->neighbours, is_adjacent);
    plan->row_threads = max_i64(plan->row_group.size / rows, 1);
    int64_t needed = ceil_power_of_two(divide_up(request->vectors, plan->row_threads));
    bool fits = rows <= plan->row_group.size && needed <= most;
    plan->thread_vectors = fits ? max_i64(needed, usual) : usual;
    return fits;
}
