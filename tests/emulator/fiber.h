// A stack of its own for each CUDA thread. Unlike swapcontext, a switch makes no system call. For x86-64.
#pragma once

#include <sys/mman.h>

#include <cstddef>

// Pushes the callee-saved registers, stores the stack pointer in `from`, and pops those of the stack `to`.
[[gnu::naked, gnu::noipa]] static void switch_stack([[maybe_unused]] void** from, [[maybe_unused]] void* to) {
    asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
        "mov %rsp, (%rdi); mov %rsi, %rsp;"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}

class Fiber {
  public:
    // The stack lives as long as the process. `number` staggers it, so that stacks do not share cache sets.
    explicit Fiber(size_t number) {
        void* memory = mmap(nullptr, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(memory, 4096, PROT_NONE);
        top = reinterpret_cast<void**>(static_cast<char*>(memory) + BYTES - number % 128 * 448);
    }

    // The next `resume` enters `body`, which must end by suspending.
    void restart(void (*body)()) {
        top[-1] = nullptr;
        top[-2] = reinterpret_cast<void*>(body);
        saved = top - 8;
    }

    void resume() { switch_stack(&caller, saved); }
    void suspend() { switch_stack(&saved, caller); }

  private:
    // Enough for AddressSanitizer to write a report from here.
    static constexpr size_t BYTES = 512 << 10;
    void** top;
    void *saved = nullptr, *caller = nullptr;
};
