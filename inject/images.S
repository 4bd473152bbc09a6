/* The agents' files travel inside mextop. */
.macro file name, path
    .globl \name, \name\()_end
\name:
    .incbin "\path"
\name\()_end:
.endm

    .section .rodata
    file agent_image, AGENT_FILE
    file full_agent_image, FULL_AGENT_FILE
    file gpu_agent_image, GPU_AGENT_FILE

    .section .note.GNU-stack, "", @progbits
