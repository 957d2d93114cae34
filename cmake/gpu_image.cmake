# A build step: compiles SOURCE to IMAGE with the command COMPILER. Unless the image is REQUIRED, a
# failure leaves it empty, and the kernels are compiled when they are first used. IMAGE.log
# keeps what the compiler said, which for nvcc includes each kernel's registers and spills.
cmake_minimum_required(VERSION 3.20)

execute_process(COMMAND ${COMPILER} ${SOURCE} -o ${IMAGE} RESULT_VARIABLE failed
                OUTPUT_VARIABLE log ERROR_VARIABLE log)
file(WRITE ${IMAGE}.log "${log}")
string(REGEX REPLACE "(ptxas info|    [0-9]+ bytes stack frame)[^\n]*\n" "" complaints "${log}")
if(complaints)
  message(NOTICE "${complaints}")
endif()
if(failed AND REQUIRED)
  message(FATAL_ERROR "Can't precompile ${SOURCE}")
elseif(failed)
  message(WARNING "Can't precompile ${SOURCE}, so NVRTC or hipRTC will compile it on first use")
  file(WRITE ${IMAGE} "")
endif()
