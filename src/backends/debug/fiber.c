#include "backends/debug/fiber.h"

#include <stdint.h>

#ifdef __x86_64__

// swapcontext makes a system call for the signal mask, which costs 70 times as much as this.
__asm__(".pushsection .text\n"
        ".globl gp_fiber_switch\n"
        ".hidden gp_fiber_switch\n"
        ".type gp_fiber_switch, @function\n"
        "gp_fiber_switch:\n"
        "  pushq %rbp\n  pushq %rbx\n  pushq %r12\n  pushq %r13\n  pushq %r14\n  pushq %r15\n"
        "  movq %rsp, (%rdi)\n"
        "  movq (%rsi), %rsp\n"
        "  popq %r15\n  popq %r14\n  popq %r13\n  popq %r12\n  popq %rbx\n  popq %rbp\n"
        "  ret\n"
        ".size gp_fiber_switch, .-gp_fiber_switch\n"
        ".popsection\n");

enum { SAVED_REGISTERS = 6 };

void gp_fiber_prepare(gp_fiber *fiber, void *stack, size_t stack_size, void (*entry)(void)) {
  // From the top: a null return address for `entry`, `entry` itself for the switch to return to,
  // and the registers. That leaves the stack aligned as it is after a call.
  uintptr_t *top = (uintptr_t *)((char *)stack + stack_size);
  *--top = 0;
  *--top = (uintptr_t)entry;
  for (int i = 0; i < SAVED_REGISTERS; i++) {
    *--top = 0;
  }
  fiber->stack_pointer = top;
}

#else

void gp_fiber_prepare(gp_fiber *fiber, void *stack, size_t stack_size, void (*entry)(void)) {
  getcontext(fiber);
  fiber->uc_stack.ss_sp = stack;
  fiber->uc_stack.ss_size = stack_size;
  fiber->uc_link = NULL;
  makecontext(fiber, entry, 0);
}

void gp_fiber_switch(gp_fiber *from, gp_fiber *to) {
  swapcontext(from, to);
}

#endif
