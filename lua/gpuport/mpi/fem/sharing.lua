-- Sums over the DoFs that ranks share. Every rank adds the terms in the order of the ranks, so that
-- all the copies of a DoF get the same bits.

local gp = require "gpuport"
local messages = require "gpuport.mpi.messages"
local native = require "gpuport.mpi.load"

---@class (private) gpuport._Sharing
---@field runs {rank: integer, range: integer[]}[] Each rank's terms, this one's included.
---@field dofs gpuport.Array Of those terms.
---@field own_dofs gpuport.Array Each shared DoF once.
local Sharing = {}
Sharing.__index = Sharing

---@param ranks gpuport.Array Sorted, on the host: the neighbour of each pair.
---@param dofs gpuport.Array The pair's DoF.
---@param count integer Of the rank's DoFs.
---@param device gpuport.Device
---@return gpuport._Sharing
function Sharing.new(ranks, dofs, count, device)
  local own = gp.zeros({ count }, { dtype = "u8", device = "cpu" }):scatter(dofs, 1):nonzero()
  local lists, runs, done, total = {}, {}, 0, 0
  local function add(rank, list)
    table.insert(lists, list)
    table.insert(runs, { rank = rank, range = { total + 1, total + #list } })
    total = total + #list
  end
  while done < #ranks do
    local rank = ranks[done + 1]
    if rank > native.rank and (done == 0 or ranks[done] < native.rank) then
      add(native.rank, own)
    end
    local last = gp.le(ranks, rank):count()
    add(rank, dofs:slice { done + 1, last })
    done = last
  end
  if done > 0 and ranks[done] < native.rank then
    add(native.rank, own)
  end
  local all = total > 0 and gp.concat(lists):to(device)
  return setmetatable({ runs = runs, dofs = all, own_dofs = own:to(device) }, Sharing)
end

---Sends a field's shared values. Until the sums are finished, only the others may change.
---@param field gpuport.Array Contiguous.
---@return fun() finish
function Sharing:start(field)
  if not self.dofs then
    return function() end
  end
  local flat = field:reshape(field.size)
  local sent, requests = flat:gather(self.dofs), {}
  local terms = sent:clone()
  for _, run in ipairs(self.runs) do
    if run.rank ~= native.rank then
      local from <close> = sent:slice(run.range)
      local to <close> = terms:slice(run.range)
      table.insert(requests, messages.receive(to, run.rank))
      table.insert(requests, messages.send(from, run.rank))
    end
  end
  return function()
    messages.wait(requests)
    flat:scatter(self.own_dofs, 0):scatter(self.dofs, terms, { add = true })
    for _, array in ipairs { flat, sent, terms } do
      array:free()
    end
  end
end

return Sharing
