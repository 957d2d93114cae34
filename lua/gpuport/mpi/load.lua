-- Loads the C half of gpuport.mpi, which starts MPI.

local check = require "gpuport.check"

local ok, native = pcall(require, "gpuport.mpi.native")
if not ok and native:find "module 'gpuport.mpi.native' not found" then
  check.fail "gpuport was built without MPI: install libopenmpi-dev or libmpich-dev, and rebuild"
elseif not ok then
  error(native, 0)
end

return native
