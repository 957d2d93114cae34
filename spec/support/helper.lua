-- Runs before the specs. busted forgets the modules that each spec file loads, but gpuport's Lua
-- layer extends classes that live as long as the Lua state, so it is loaded once, here.

-- Only the specs of generated code compile any, unless GPUPORT_GENERATE asks for more.
require("gpuport").configure { generate = os.getenv "GPUPORT_GENERATE" or "off" }
require "gpuport.streams"
require "gpuport.tracing"
