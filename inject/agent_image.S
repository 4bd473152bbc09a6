/* The call agent's file, as data. A host loads it from memory, so it needs no path that the host can see. */
    .section .rodata
    .globl agent_image, agent_image_end
    .hidden agent_image, agent_image_end
agent_image:
    .incbin AGENT_FILE
agent_image_end:

    .section .note.GNU-stack, "", @progbits
