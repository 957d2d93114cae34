---@meta

---A kernel of your own, from `gp.kernel`.
---@class gpuport.Kernel
---@field name string As in its source.
---@field freed boolean Whether the kernel has been freed.
local Kernel = {}

---@class gpuport.KernelShape
---@field threads? integer As many blocks as give this many threads, in place of `grid`.
---@field grid? integer|integer[] Blocks along x, y and z.
---@field block? integer|integer[] Threads along x, y and z; by default the `block_size` setting.
---@field shared? integer The bytes behind `gp_shared_memory()`.

---Runs the kernel on the device of its arrays, on the current stream.
---@param shape integer|gpuport.KernelShape|gpuport.LaunchShape The thread count, or a shape.
---@param ... gpuport.Array|number|boolean One for each parameter.
function Kernel:launch(shape, ...) end

---Waits for the devices that it was compiled for, and unloads it, unless a capture still needs it.
function Kernel:free() end

---Recorded work, from `dev:capture`. It keeps its arrays and kernels alive.
---@class gpuport.Capture
---@field device gpuport.Device Where it runs.
---@field operations integer The launches and copies in one replay.
---@field is_graph boolean Whether it is a CUDA or HIP graph, rather than a list of commands.
---@field is_fused boolean Whether it now takes some of its calls together.
---@field freed boolean Whether the capture has been freed.
local Capture = {}

---Queues the work again, on the current stream.
---@param count? integer How many times; by default once.
---@return gpuport.Capture self
function Capture:replay(count) end

---Lets go of its arrays and kernels. Replays that are queued still finish.
function Capture:free() end
