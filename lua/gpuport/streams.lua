-- The parts of streams and events that are written in Lua.

local core = require "gpuport.core"

local Device = core.classes.Device.methods

Device.stream = core.new_stream
