# A front: a library with one of NVIDIA's sonames and all of its names, which costs almost nothing
# to load. It has no constructor and one relocation. Each function jumps to what its slot holds, and
# `anywarp_bind`, in zluda_like/preload, fills the slot at the first call.
#
# scripts/lib/fronts.sh adds the label `soname`, the number REFUSAL, and a `function` for each name.

    .intel_syntax noprefix

    .macro function name, returns
    .lcomm slot\@, 8
    .globl \name
    .type \name, @function
\name:
    mov r11, [rip + slot\@]
    test r11, r11
    jz 1f
    jmp r11
1:  lea r11, [rip + 2f]
    jmp [rip + anywarp_bind@GOTPCREL]
    .size \name, . - \name
    # What `anywarp_bind` reads as an `Export`.
    .balign 4
2:  .long slot\@ - 2b, refuse_\returns - 2b, soname - 2b, 3f - 2b
3:  .asciz "\name"
    .endm

    .section .note.GNU-stack, "", @progbits
    .text

# What a function that anywarp lacks does, by the kind of its result.
refuse_status:
refuse_private:
    mov eax, offset REFUSAL
    ret
refuse_text:
    lea rax, [rip + 1f]
    ret
1:  .asciz "not supported"
refuse_value:
    # Zero, or as a real or complex number NaN.
    xor eax, eax
    pcmpeqd xmm0, xmm0
    pcmpeqd xmm1, xmm1
    ret
