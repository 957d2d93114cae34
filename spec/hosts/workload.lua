-- One Lua state's work on several devices and streams. It ends with work still in flight.
-- Arguments: the devices, how many rounds, and the round that gp.finalize() follows, if any.

local gp = require "gpuport"

local names, rounds, finalized_round = ...

for round = 1, tonumber(rounds) do
  for name in names:gmatch "[^,]+" do
    local device = gp.use(name)
    local size = gp.allows "host" and 40000 or 300 -- Enough for a team of threads, on the host.
    local x, y = gp.ones(size), gp.zeros(size)
    for i = 1, 4 do
      device:stream(i):run(y.axpy, y, i, x)
    end
    local event = device:stream(1):record()
    device:stream(2):wait(event)
    assert(y:to("cpu"):sum() == 10 * size)
    x:free()
    device:stream():run(function()
      y:axpy(1, gp.ones(size))
    end)
  end
  if round == tonumber(finalized_round) then
    gp.finalize()
  end
end
