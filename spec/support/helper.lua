-- Runs before the specs. busted forgets the modules that each spec file loads, but gpuport's Lua
-- layer extends classes that live as long as the Lua state, so it is loaded once, here.

require "gpuport"
require "gpuport.streams"
require "gpuport.tracing"
