-- The command that starts a job on this machine, for the specs and the benchmark.

local launcher = os.getenv "MPIEXEC" or "mpiexec"

local function is_open_mpi()
  local about <close> = assert(io.popen('"${MPIEXEC:-mpiexec}" --version 2>&1'))
  return not about:read("a"):find "HYDRA"
end

local own_flags = is_open_mpi()
    and { "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "pml", "ob1" }
  or {}

return function(ranks, ...)
  local words = { launcher, table.unpack(own_flags) }
  for _, word in ipairs { "-n", ranks, ... } do
    table.insert(words, word)
  end
  return words
end
