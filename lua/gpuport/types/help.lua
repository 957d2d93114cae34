---@meta

---@class gpuport
local gp = {}

---Prints the documentation of a function, an object, a module or a name such as "zeros", "sort" or
---"Mesh:refine". With no argument it lists everything.
---@param thing? any
function gp.help(thing) end
