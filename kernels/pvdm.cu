// PV-DM, for vectors of QUADS float4 and a given WINDOW, NEGATIVE and CONCATENATE.
//
// A window is skip-gram's step with one hidden vector. A warp takes a whole document and keeps its vector on the chip,
// in inference through all epochs: warps that shared a document would each make the same correction to it.
#include "embed_job.cuh"

constexpr int SLOTS = CONCATENATE ? 1 + 2 * WINDOW : 1;

template <bool TRAINING> class Reader {
public:
    struct Workspace {
        float4 document[QUADS], hidden[SLOTS * QUADS];
        typename ContextRows<TRAINING>::Memory context;
        Step<1, SLOTS>::Memory step;
        Windows::Memory windows;
    };

    DEVICE explicit Reader(const Job& job)
        : job(job), memory(workspace<Workspace>(job)), step(memory.step, {job.outputs, job.output_pressure}) {}

    // Calls `passes(piece)` for each of this warp's documents, with its vector at hand.
    template <class Passes> DEVICE void for_my_documents(float4* documents, Passes passes) {
        job.for_my_pieces([&](Piece piece) {
            float4* row = documents + size_t(piece.document) * QUADS;
            for_mine<QUADS>([&](int q) { memory.document[q] = row[q]; });
            passes(piece);
            for_mine<QUADS>([&](int q) { row[q] = memory.document[q]; });
        });
        if (TRAINING) step.report(*job.tally);
    }

    DEVICE void pass(Piece piece, const Draws& draws) {
        Windows windows(memory.windows, job.sampler, draws, job.text, piece);
        const unsigned filler = CONCATENATE ? job.sampler.words : NO_WORD;
        ContextRows<TRAINING> context(memory.context, {job.inputs, job.input_pressure}, filler);
        windows.for_each([&](const Window& window, const Window* next) {
            step.prefetch_targets(next);
            context.move_to(window, windows);
            if constexpr (CONCATENATE) step_side_by_side(window, context);
            else step_on_mean(window, context);
            if constexpr (TRAINING) step.descend_outputs(window, 1, [&](int) { return memory.hidden; });
        });
        context.finish();
    }

private:
    const Job& job;
    Workspace& memory;
    Step<1, SLOTS> step;

    DEVICE void predict(const Window& window) {
        step.predict(window, 1, [&](int) { return memory.hidden; });
    }

    // Each vector takes the hidden vector's whole step.
    DEVICE void step_on_mean(const Window& window, const ContextRows<TRAINING>& context) {
        const int count = window.context_size();
        for_mine<QUADS>([&](int q) {
            float4 sum = memory.document[q];
            for (int i = 0; i < count; ++i) sum += context.row(window.context_place(i))[q];
            memory.hidden[q] = fast_reciprocal(1 + count) * sum;
        });
        predict(window);
        step.descend_hidden(window, 1, 1, [&](int, int q, float4 change) {
            memory.document[q] += change;
            for (int i = 0; TRAINING && i < count; ++i) context.row(window.context_place(i))[q] += change;
        });
    }

    // Each vector takes its own slot of the step.
    DEVICE void step_side_by_side(const Window& window, const ContextRows<TRAINING>& context) {
        const auto vector = [&](int slot) -> float4* {
            return slot == 0 ? memory.document : context.row(window.middle - WINDOW + slot - (slot <= WINDOW));
        };
        for (int slot = 0; slot < SLOTS; ++slot)
            for_mine<QUADS>([&](int q) { memory.hidden[slot * QUADS + q] = vector(slot)[q]; });
        predict(window);
        step.descend_hidden(window, 1, TRAINING ? SLOTS : 1,
                            [&](int, int column, float4 change) { vector(column / QUADS)[column % QUADS] += change; });
    }
};

KERNEL(1) measure_train(u64* bytes) { measure<Reader<true>::Workspace>(bytes); }
KERNEL(1) measure_infer(u64* bytes) { measure<Reader<false>::Workspace>(bytes); }

KERNEL(WARP, FEWEST_BLOCKS) train(Job job, Draws draws, float4* documents) {
    Reader<true> reader(job);
    reader.for_my_documents(documents, [&](Piece piece) { reader.pass(piece, draws); });
}

// The twin of `nuggets_pvdm::Inference::epochs`. Each document has a stream, and the rate loses `fall` an epoch.
KERNEL(WARP, FEWEST_BLOCKS) infer(Job job, const Random* streams, double alpha, double fall, u64 epochs,
                                  float4* documents) {
    Reader<false> reader(job);
    reader.for_my_documents(documents, [&](Piece piece) {
        const double decay = fall / (piece.end - piece.start);
        for (u64 epoch = 0; epoch < epochs; ++epoch)
            reader.pass(piece, {streams[piece.document].at(epoch), -u64(piece.start), alpha - fall * epoch, decay});
    });
}
