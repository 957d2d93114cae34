---@meta
-- Devices, streams and events, as far as they are made in C.

---A processor's cores, a card or an emulated card. Get one from `gp.device`.
---@class gpuport.Device
---@field backend string Such as "cuda" or "omp".
---@field id integer Its number among the back end's devices, from 0.
---@field name string The hardware's name.
---@field label string The name that selects it, such as "cuda:0".
local Device = {}

---Waits for the work on all of the device's streams.
function Device:synchronize() end

---A device's memory, in bytes.
---@class gpuport.MemoryUsage
---@field total integer What the device has.
---@field free integer What no program has taken.
---@field in_use integer In this process's live arrays and objects.
---@field pooled integer Freed, and kept for reuse or until queued work has finished.
---@field pinned integer In live host arrays that the device has pinned.

---How much memory the device has, and what it is used for.
---@return gpuport.MemoryUsage
function Device:memory() end

---Gives the pooled memory back to the driver or the system.
function Device:empty_pool() end

---A queue of work on a device. Work on different streams may overlap.
---@class gpuport.Stream
---@field device gpuport.Device Where its work runs.
---@field index? integer Its place in the device's pool, if it is from there.
---@field freed boolean Whether it has been freed.
local Stream = {}

---Waits for the stream's work, and raises if any of it failed.
function Stream:synchronize() end

---Whether all of the stream's work has finished.
---@return boolean
function Stream:ready() end

---An event that happens when the work queued so far has finished.
---@return gpuport.Event
function Stream:record() end

---Makes later work on the stream wait for an event, which may be on any device.
---@param event gpuport.Event
function Stream:wait(event) end

---Lets go of the stream. Its queued work still completes.
function Stream:free() end

---A point in a stream.
---@class gpuport.Event
---@field device gpuport.Device Where it was recorded.
---@field freed boolean Whether it has been freed.
local Event = {}

---Waits until the event has happened.
function Event:synchronize() end

---Whether the event has happened.
---@return boolean
function Event:ready() end

---The seconds from an earlier event on the same device. It waits for both.
---@param earlier gpuport.Event
---@return number
function Event:since(earlier) end

---Lets go of the event.
function Event:free() end

---@class gpuport.Array
---@field memory gpuport.Memory The kind of memory that holds it.
