-- The layout of a space on one rank's subdomain. It replaces the methods of fem/layout.lua that
-- share rows, cells and results.

local Nodes = require "gpuport.mpi.fem.nodes"
local Operator = require "gpuport.fem.operator"
local Whole = require "gpuport.fem.layout"
local blocks = require "gpuport.linalg.blocks"
local check = require "gpuport.check"
local class = require "gpuport.mpi.array.class"
local coarse_terms = require "gpuport.mpi.fem.coarse_terms"
local collectives = require "gpuport.mpi.collectives"
local core = require "gpuport.core"
local gp = require "gpuport"
local levels = require "gpuport.mpi.fem.hierarchy"
local native = require "gpuport.mpi.load"
local save_pieces = require "gpuport.mpi.fem.pvtu"
local slices = require "gpuport.mpi.array.slices"
local tags = require "gpuport.mesh.tags"
local terms = require "gpuport.fem.terms"

---@type table
local Layout = setmetatable({ is_divided = true, extension = ".pvtu" }, Whole)
Layout.__index = Layout

---@param self any A new ordinary layout, on the subdomain's mesh.
---@param subdomain gpuport._Subdomain
---@return gpuport._Layout
function Layout.divide(self, subdomain)
  self.subdomain, self.rows = subdomain, Nodes.new(self, subdomain)
  tags.wholes[self.mesh], self.is_tensor = subdomain.whole, subdomain.is_tensor
  local is_owned = self.rows.is_owned
  self.nodes, self.dofs, self.shape[1] = #is_owned, #is_owned * self.components, #is_owned
  local fixed = self:fixed(is_owned.device)
  local nodes = collectives.allreduce(is_owned:count())
  self.fixed_count = fixed:count()
  self.total = { cells = subdomain.total, nodes = nodes, dofs = nodes * self.components }
  self.total.fixed_count = collectives.allreduce((fixed & self.rows:owned(fixed)):count())
  return setmetatable(self, Layout)
end

function Layout:derive(order, components, conditions, subdomain)
  subdomain = subdomain or self.subdomain
  return Layout.divide(Whole.new(subdomain.mesh, order, components, conditions), subdomain)
end

function Layout:wrap(rows)
  return class.wrap(self.rows, rows)
end

function Layout:own_rows(value)
  return self.rows:has_field(value) and value.part or nil
end

function Layout:refuse_field(value, what)
  local expected = "a field of the distributed space"
  local rows = class.is(value) and value._layout --[[@as any]]
  if not rows then
    check.expected(value, what, expected)
  elseif rows.subdomain == self.subdomain then
    local format = "%s must be %s, which has order %d, got one of order %d"
    check.fail(format, what, expected, self.order, rows.layout.order)
  end
  local origin = rows.subdomain and "one of another mesh" or "a distributed grid"
  check.fail("%s must be %s, got %s", what, expected, origin)
end

function Layout:add_up(rows, filler)
  self.rows:add_up(rows)
  return filler and rows:assign(gp.where(self:agree(gp.ones_like(rows)), rows, filler)) or rows
end

function Layout:agree(rows)
  return self.rows:agree(rows)
end

function Layout:keep_owned(rows)
  return self.rows:keep_owned(rows)
end

function Layout.reduce(_, value, operation)
  return collectives.allreduce(value, operation)
end

function Layout.concatenate(_, array)
  local arrays = collectives.gather(array)
  return collectives.broadcast(arrays and gp.concat(arrays)):to "cpu"
end

function Layout.count_before(_, count)
  local counts = gp.zeros(native.size, { dtype = "i64", device = "cpu" })
  counts[native.rank + 1] = count
  return collectives.allreduce(counts):cumsum()[native.rank + 1] - count
end

function Layout:bounds()
  return self.subdomain.whole.bounds
end

function Layout:own_cells(array)
  return array:gather((self.subdomain.numbers + 1):to(array.device))
end

function Layout:all_cells(share)
  local device = share.device
  local is_own = gp.eq(self.subdomain.owners, native.rank):to(device)
  local all = gp.zeros(self.total.cells, { device = device })
  all:scatter((self.subdomain.numbers + 1):to(device), gp.where(is_own, share, 0))
  return collectives.allreduce(all)
end

-- Its coefficients mustn't be fields.
function Layout:in_one_process(state)
  local mesh <close> = self.subdomain.whole:refine(self.subdomain.times)
  local layout = Whole.new(mesh, self.order, self.components, self.conditions)
  local list = coarse_terms.by_cell(state.terms, function(values)
    return self:all_cells(values)
  end)
  return Operator._derive(state, { layout = layout, terms = list }):_state()
end

-- What holds the fine mesh in place holds the coarse one, where every rank finds the same answer.
function Layout:coarsest_in_one_process(state)
  return coarse_terms.whole_operator(state, coarse_terms.of(state), self.subdomain, "f64"):_state()
end

function Layout:with_ghosts(state)
  local function cells(_, device, faces)
    return (core.fem_cells(self.numbering, device, faces, false, "any"))
  end
  local list = coarse_terms.by_cell(coarse_terms.without_fields(state), function(values)
    return self:own_cells(self:all_cells(values))
  end)
  local layout = setmetatable({ cells = cells }, { __index = self })
  return Operator._derive(state, { layout = layout, terms = list }):_state()
end

function Layout:coarse_mesh()
  return self.subdomain.whole, self.subdomain.times
end

Layout.add_lowest_levels, Layout.direct_level = levels.add_lowest, levels.direct

-- The interface and the inner cells repeat the set that integrals use, so a solve needn't hold
-- that, nor what the set-up has freed.
local function make_first_kernels(self, state)
  self:drop_cells(state.device)
  terms.kernel(state, "interface")
  terms.kernel(state, "inner")
  self.has_kernels = true
  state.device:empty_pool()
end

local function check_rows(self, value, what)
  if not self:is_field(value) then
    self:check_field(value, what) -- Which raises.
  end
  return value.part
end

-- The interface comes first, and its sums travel while the rank does its inner cells.
function Layout:apply(state, y, x)
  local input, output = check_rows(self, x, "the input"), check_rows(self, y, "the output")
  if slices.overlap(x, y) or not output.contiguous then
    local result <close> = gp.empty_like(x)
    self:apply(state, result, x)
    return y:assign(result)
  elseif native.size == 1 then
    return Whole.apply(self, state, output, input)
  elseif not self.has_kernels then
    make_first_kernels(self, state)
  end
  core.fem_apply(terms.kernel(state, "interface"), state.constrained, output, input)
  local finish = self.rows:sharing(output, state.constrained):start(output)
  core.fem_apply(terms.kernel(state, "inner"), state.constrained, output, input)
  finish()
end

function Layout:add_coupled(state, y, x)
  local product <close> = gp.zeros_like(y.part)
  Whole.add_coupled(self, state, product, x.part)
  y.part:axpy(1, self:add_up(product))
end

-- Each rank assembles its own cells. A shared row of the identity is left to its owner.
function Layout:assemble(state, device)
  local host, source = gp.device "cpu", state.source or self
  local own <close> = Whole.assemble(self, state, host)
  local rows, columns, values = blocks.entries(own)
  local fixed = self:fixed(host)
  local is_copy = (fixed & ~self.rows:owned(fixed)):reshape(-1):gather(rows)
  local entries = {
    self:serial_dofs():gather(rows),
    source:serial_dofs():gather(columns),
    state.constrained and gp.where(is_copy, 0, values) or values,
  }
  for k, list in ipairs(entries) do
    entries[k] = self:concatenate(list)
  end
  local shape = { self.total.dofs, source.total.dofs }
  return core.sparse(device, state.dtype, shape, table.unpack(entries))
end

function Layout:serial_dofs()
  return self.rows:serial_dofs(self.components)
end

function Layout:join(layouts)
  return self.rows:join(layouts)
end

-- The lowest rank that has a point gives its value to all.
function Layout:locate(device, allows_outside, ...)
  local locations = Whole.locate(self, device, true, ...)
  local matrix <close> = core.fem_probe(locations, device, "values")
  local zeros <close> = matrix(gp.zeros(self.nodes, { device = device }))
  local finders = gp.where(gp.isnan(zeros), native.size, native.rank):astype "i32"
  collectives.allreduce(finders, "min")
  if not allows_outside and #zeros > 0 and finders:max() == native.size then
    check.fail("point %d is outside the mesh", finders:argmax())
  end
  local gives = gp.eq(finders, native.rank) | gp.eq(finders, native.size)
  return locations,
    function(values)
      local shape = { #values, table.unpack({ 1, 1 }, 1, #values.shape - 1) }
      return collectives.allreduce(gp.where(gives:reshape(shape), values, 0))
    end
end

function Layout:save(path, write, fields)
  save_pieces(path, gp.eq(self.subdomain.owners, native.rank):any() and write or nil, fields)
end

function Layout.collect(_, rows)
  local list = collectives.gather(rows)
  return list and gp.concat(list)
end

function Layout.once(_, action)
  local result
  collectives._together(function()
    result = native.rank == 0 and action() or false
  end)
  return collectives.broadcast(result)
end

return Layout
