#include "preload/cuda/thunks.h"

	.macro	save operand
	pushq	\operand
	.cfi_adjust_cfa_offset 8
	.endm

	.text
	.globl	tft_cuda_thunks
	.hidden	tft_cuda_thunks
	.type	tft_cuda_thunks, @function
	.balign	TFT_CUDA_THUNK_SIZE
tft_cuda_thunks:
	.cfi_startproc
	.set	number, 0
	.rept	TFT_CUDA_THUNK_COUNT
	.byte	0xf3, 0x0f, 0x1e, 0xfa	/* endbr64, which old assemblers do not know */
	movl	$number, %r11d
	jmp	.Lgather
	.balign	TFT_CUDA_THUNK_SIZE
	.set	number, number + 1
	.endr

.Lgather:
	/* Each push brings the next of the caller's five stack words to the same offset. */
	.rept	5
	save	40(%rsp)
	.endr
	save	%r9
	save	%r8
	save	%rcx
	save	%rdx
	save	%rsi
	save	%rdi
	movl	%r11d, %edi
	movq	%rsp, %rsi
	call	tft_cuda_enter
	addq	$88, %rsp
	.cfi_adjust_cfa_offset -88
	ret
	.cfi_endproc
	.size	tft_cuda_thunks, . - tft_cuda_thunks

	.section .note.GNU-stack, "", @progbits
