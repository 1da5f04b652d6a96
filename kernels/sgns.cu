// Skip-gram with negative sampling, for vectors of QUADS float4 and a given WINDOW, NEGATIVE and PER_PAIR.
//
// The cost is in moving rows. A warp walks along a piece of text, so with shared negatives a window reads and adds to
// one input row and its targets' output rows, however many context words it has. Warps never wait for one another.
#include "embed_job.cuh"

using Pairs = Step<2 * WINDOW, 1>;

struct Workspace {
    ContextRows<true>::Memory context;
    Pairs::Memory step;
    float4 snapshots[Pairs::KEEPS_TARGETS ? 1 : 2 * WINDOW][QUADS];
    Windows::Memory windows;
};

KERNEL(1) measure_train(u64* bytes) { measure<Workspace>(bytes); }

KERNEL(WARP, FEWEST_BLOCKS) train(Job job, Draws draws) {
    auto& memory = workspace<Workspace>(job);
    Pairs step(memory.step, {job.outputs, job.output_pressure});
    job.for_my_pieces([&](Piece piece) {
        Windows windows(memory.windows, job.sampler, draws, job.text, piece);
        ContextRows<true> context(memory.context, {job.inputs, job.input_pressure}, NO_WORD);
        windows.for_each([&](const Window& window, const Window* next) {
            const int count = window.context_size();
            const auto hidden = [&](int h) { return context.row(window.context_place(h)); };
            const auto add_to_hidden = [&](int h, int q, float4 change) { hidden(h)[q] += change; };
            step.prefetch_targets(next);
            context.move_to(window, windows);
            step.predict(window, count, hidden);
            // Each side steps by the other's values from before the window, so one of them needs a copy.
            if constexpr (Pairs::KEEPS_TARGETS) {
                step.descend_outputs(window, count, hidden);
                step.descend_hidden(window, count, 1, add_to_hidden);
            } else {
                for (int h = 0; h < count; ++h) for_mine<QUADS>([&](int q) { memory.snapshots[h][q] = hidden(h)[q]; });
                step.descend_hidden(window, count, 1, add_to_hidden);
                step.descend_outputs(window, count, [&](int h) { return memory.snapshots[h]; });
            }
        });
        context.finish();
    });
    step.report(*job.tally);
}
