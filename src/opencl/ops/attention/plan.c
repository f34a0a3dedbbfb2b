/* Choosing an attention kernel, its tiles, and the number of splits. */
#include "opencl/launch/schedule.h"
#include "opencl/ops/attention/attention.h"

enum {
    MAX_DECODE_ROWS = 8,
    /* Some drivers keep a kernel's arguments in local memory too. */
    RESERVED_LOCAL_BYTES = 1024,
    OFFSET_FLOATS = 2, /* The room for a row's offset. */
    GPU_THREADS = 128,
    GPU_WIDTH = 4,
    /* The fewest threads that share a row: 128 adjacent bytes. */
    MIN_SPAN = 8,
};

static bool fits_locally(const clarion_queue *queue, int64_t floats)
{
    return floats * (int64_t)sizeof(cl_float) + RESERVED_LOCAL_BYTES <=
           queue->device->local_memory_bytes;
}

static bool tile_for_cpu(attention_tiling *t, const clarion_queue *queue, const attention_shape *s)
{
    /* A step of keys or of values is to stay in the first-level cache. */
    enum { WIDTH = 16, DECODE_STEP = 32, TILE_STEP = 48, TILE_ROWS = 128 };
    int64_t both = round_up(s->key_size, WIDTH) + round_up(s->value_size, WIDTH);
    if (queue->device->needs[WORKAROUND_SHORT_LOOPS])
        return false;
    if (s->rows <= MAX_DECODE_ROWS) {
        *t = (attention_tiling){true, WIDTH, 1, MAX_DECODE_ROWS, .key_step = DECODE_STEP};
        return fits_locally(queue, MAX_DECODE_ROWS * (both + DECODE_STEP + 2 * (int64_t)WIDTH));
    }
    for (uint16_t rows = TILE_ROWS; rows >= WIDTH; rows /= 2) {
        uint16_t step = rows > TILE_STEP ? TILE_STEP : TILE_STEP / 2;
        *t = (attention_tiling){.width = WIDTH, .threads = 1, .task_rows = rows, .key_step = step};
        if (fits_locally(queue, rows * (both + 2) + step * (both + WIDTH)))
            return true;
    }
    return false;
}

static bool decodes_on_gpu(const clarion_queue *queue, const attention_shape *s)
{
    return s->rows <= min_i64(MAX_DECODE_ROWS, queue->profile->tile_sums / GPU_WIDTH);
}

static bool tile_for_gpu_decode(attention_tiling *t, const clarion_queue *queue,
                                const attention_shape *s, int64_t threads)
{
    /* A vector of halves is 16 bytes where a thread has the registers for 8 of them, widened. */
    bool is_wide = dtype_in(s->kv_dtype, DTYPES_HALF) && has_spare_registers(queue);
    int64_t width = is_wide ? 2 * GPU_WIDTH : GPU_WIDTH, rows = ceil_power_of_two(s->rows);
    int64_t vectors = divide_up(max_i64(s->key_size, s->value_size), width);
    int64_t span = max_i64(ceil_power_of_two(vectors), MIN_SPAN), row_groups = threads / span;
    *t = (attention_tiling){
        .is_decode = true,
        .width = (uint16_t)width,
        .threads = (uint16_t)threads,
        .task_rows = (uint16_t)rows,
        .key_step = (uint16_t)(row_groups * width),
        .span = (uint16_t)span,
    };
    int64_t scorer_floats = width + 3 + 2 * (int64_t)OFFSET_FLOATS;
    int64_t row_floats = (span + threads) * width + row_groups * scorer_floats + OFFSET_FLOATS;
    return row_groups > 0 && fits_locally(queue, rows * row_floats);
}

static int64_t greatest_divisor(int64_t number, int64_t most)
{
    int64_t divisor = max_i64(most, 1);
    while (number % divisor != 0)
        divisor--;
    return divisor;
}

/* Of one thread in the tile kernel. A cap's tanh takes registers too. */
static int64_t most_sums(const clarion_queue *queue, const attention_shape *s)
{
    if (has_few_registers(queue) && s->has_soft_cap)
        return 8;
    return has_spare_registers(queue) ? 64 : 16;
}

static bool tile_for_gpu_prompt(attention_tiling *t, const clarion_queue *queue,
                                const attention_shape *s, int64_t threads)
{
    enum { STAGED_FLOATS = 1024 };
    /* A thread's scores are a square of vectors, which must leave registers for its sums. */
    int64_t width = has_few_registers(queue) ? GPU_WIDTH / 2 : GPU_WIDTH;
    int64_t staged = STAGED_FLOATS / width;
    int64_t key_vectors = divide_up(s->key_size, width);
    int64_t value_vectors = divide_up(s->value_size, width);
    int64_t sharers = divide_up(value_vectors, most_sums(queue, s) / (width * width));
    /* A wider span leaves a work-group fewer rows, whose queries take less local memory. */
    for (int64_t span = max_i64(ceil_power_of_two(sharers), MIN_SPAN); span <= threads; span *= 2) {
        int64_t row_groups = threads / span, step = span * width;
        int64_t key_chunk = greatest_divisor(key_vectors, staged / step);
        int64_t value_chunk = greatest_divisor(step, staged / value_vectors);
        int64_t stage = max_i64(step * key_chunk, value_chunk * value_vectors);
        *t = (attention_tiling){
            .width = (uint16_t)width,
            .threads = (uint16_t)threads,
            .task_rows = (uint16_t)(row_groups * width),
            .key_step = (uint16_t)step,
            .span = (uint16_t)span,
            .key_chunk = (uint16_t)key_chunk,
            .value_chunk = (uint16_t)value_chunk,
            .stage_vectors = (uint16_t)stage,
        };
        int64_t queries = key_vectors * t->task_rows, weights = step * (row_groups | 1);
        int64_t offsets = row_groups * OFFSET_FLOATS;
        if (fits_locally(queue, (queries + stage + weights + threads + offsets) * width))
            return true;
    }
    return false;
}

static bool tile_for_gpu(attention_tiling *t, const clarion_queue *queue, const attention_shape *s,
                         int64_t max_threads)
{
    for (int64_t threads = min_i64(GPU_THREADS, max_threads); threads >= MIN_SPAN; threads /= 2)
        if (decodes_on_gpu(queue, s) ? tile_for_gpu_decode(t, queue, s, threads)
                                     : tile_for_gpu_prompt(t, queue, s, threads))
            return true;
    return false;
}

/* Equal blocks of whole panels. Tall ones stage the keys less often, but each core needs a few. */
static int64_t block_rows_for_cpu(const clarion_queue *queue, const attention_shape *s,
                                  const attention_tiling *t)
{
    enum { TASKS_PER_CORE = 6, MIN_ROWS = 32 };
    int64_t for_balance =
        divide_up(TASKS_PER_CORE * (int64_t)queue->device->info.compute_units, s->groups);
    int64_t blocks =
        max_i64(divide_up(s->rows, t->task_rows), min_i64(for_balance, s->rows / MIN_ROWS));
    return min_i64(round_up(divide_up(s->rows, blocks), t->width), t->task_rows);
}

/* The fewest that give the cores nearly equal shares, while each is worth the further launch. */
static int64_t splits_for_cpu(const clarion_queue *queue, const attention_shape *s, int64_t tasks)
{
    enum { MIN_SPLIT_KEYS = 256 };
    int64_t cores = queue->device->info.compute_units, splits = 1;
    while (splits < s->keys / MIN_SPLIT_KEYS &&
           8 * tasks * splits < 7 * round_up(tasks * splits, cores))
        splits++;
    return splits;
}

/* Enough to fill the device, and to keep a work-group short. */
static int64_t splits_for_gpu(const clarion_queue *queue, const attention_shape *s,
                              const attention_tiling *t, int64_t tasks)
{
    enum {
        MIN_SPLIT_KEYS = 64,
        MAX_SPLITS = 128,
        MAX_KEYS = 1 << 16,
        MAX_KEYS_IN_SHORT_LOOPS = 512
    };
    /* Their registers and local memory let these kernels have a quarter of a unit's work-items. */
    int64_t wanted = gpu_saturating_items(queue) / 4 / t->threads / tasks;
    int64_t most = min_i64(s->keys / max_i64(MIN_SPLIT_KEYS, t->key_step), MAX_SPLITS);
    int64_t longest =
        queue->device->needs[WORKAROUND_SHORT_LOOPS] ? MAX_KEYS_IN_SHORT_LOOPS : MAX_KEYS;
    return max_i64(min_i64(wanted, most), divide_up(s->keys, longest));
}

bool attention_plan_choose(attention_plan *plan, const clarion_queue *queue,
                           const attention_shape *s, int64_t max_threads)
{
    attention_tiling *t = &plan->tiling;
    bool is_cpu = queue->schedule == SCHEDULE_CPU;
    if (!(is_cpu ? tile_for_cpu(t, queue, s) : tile_for_gpu(t, queue, s, max_threads)))
        return false;
    plan->block_rows = is_cpu ? block_rows_for_cpu(queue, s, t) : t->task_rows;
    plan->blocks = divide_up(s->rows, plan->block_rows);
    int64_t tasks = s->groups * plan->blocks;
    plan->splits = is_cpu ? splits_for_cpu(queue, s, tasks) : splits_for_gpu(queue, s, t, tasks);
    double elements = (double)(divide_up(s->keys, plan->splits) * (s->key_size + s->value_size));
    plan->task_cost = elements * (double)(plan->block_rows + ELEMENT_COST);
    return true;
}
