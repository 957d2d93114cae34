# Embeds the headers that every source made at run time may include, and installs the dialect.
set(dialect portable/gpu.h portable/gpu_atomics.h portable/host.h)
set(run_time_headers portable/portable.h ${dialect} portable/host_threads.h portable/host_checks.h
    portable/host_entry.h portable/bits.h portable/noise.h portable/arithmetic.h portable/vector.h
    platform/isa.h tape/generate/generated.h stencil/cpu/generated_rows.h)

set(embeddings "")
set(headers "")
foreach(header IN LISTS run_time_headers)
  string(MAKE_C_IDENTIFIER "gp_header_${header}" symbol)
  string(APPEND embeddings "GP_EMBED(${symbol}, \"${PROJECT_SOURCE_DIR}/src/${header}\");\n")
  string(APPEND headers "    {\"${header}\", ${symbol}, ${symbol}_end},\n")
endforeach()
set(embedded_headers ${module_folder}/run_time_headers.c)
file(CONFIGURE OUTPUT ${embedded_headers} @ONLY CONTENT [[
#include "runtime/launch.h"

#define GP_EMBED(name, path)                                               \
  extern const unsigned char name[], name##_end[];                         \
  __asm__(".pushsection .rodata\n.globl " #name ", " #name "_end\n"        \
          ".hidden " #name ", " #name "_end\n" #name ": .incbin \"" path   \
          "\"\n" #name "_end: .byte 0\n.popsection")

@embeddings@
static const gp_embedded headers[] = {
@headers@};

const gp_module gp_run_time_headers = {.sources = headers,
                                       .source_count = sizeof headers / sizeof *headers};
]])
list(TRANSFORM run_time_headers PREPEND ${PROJECT_SOURCE_DIR}/src/)
set_property(SOURCE ${embedded_headers} PROPERTY OBJECT_DEPENDS ${run_time_headers})
target_sources(gpuport_engine PRIVATE ${embedded_headers})

list(TRANSFORM dialect PREPEND src/)
install(FILES src/portable/portable.h DESTINATION include/gpuport COMPONENT dialect)
install(FILES ${dialect} DESTINATION include/gpuport/portable COMPONENT dialect)
