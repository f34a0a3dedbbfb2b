#include "opencl/launch/registers.h"

#include "opencl/runtime/queue.h"

/* Enough of each operand, for one thread, to keep several loads in flight at full occupancy. */
enum { USUAL_OPERAND_BYTES = 64 };

/* Addresses, coefficients and temporaries get half of the registers, and no less than this. */
enum { LEAST_RESERVED_BYTES = 192, ADDRESS_BYTES = 32 };

int register_width(const clarion_queue *queue, int width, int64_t lane_bytes)
{
    while (queue->schedule == SCHEDULE_GPU && width > 2 &&
           width * lane_bytes > queue->profile->register_bytes)
        width /= 2;
    return width;
}

bool register_plan_choose(register_plan *plan, const clarion_queue *queue,
                          const register_request *request)
{
    int64_t budget = queue->profile->register_bytes;
    int64_t reserved = max_i64(max_i64(budget / 2, LEAST_RESERVED_BYTES),
                               ADDRESS_BYTES + request->other_vectors * request->vector_bytes);
    int64_t operand_bytes = (budget - reserved) / request->operands;
    int64_t most = floor_power_of_two(max_i64(operand_bytes / request->vector_bytes, 1));
    int64_t usual = min_i64(max_i64(USUAL_OPERAND_BYTES / request->vector_bytes, 1), most);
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
