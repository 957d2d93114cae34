-- Meshes whose cells a shape cuts. Each remembers how it was made, so that it can be made finer.

local check = require "gpuport.check"
local core = require "gpuport.core"
local gp = require "gpuport"
local shapes = require "gpuport.mesh.shapes"

local immersed = {}

local DEFAULT_CELLS = 3000 -- That the shape reaches.
local MAX_GRID_CELLS = 1 << 27

-- Faces that look at each other: the cosine of their normals, and how often cells are halved to
-- part them. The sides of a notch meet, so those are never quite parted.
local NOTCH, SLOT = { cosine = -0.5, levels = 2 }, { cosine = -0.9, levels = 4 }
-- A cell's width over a hole's radius, and the mesh's growth for the sake of that. The stress is
-- then 1% wrong in 2-D and 2% in 3-D, or at the worst 2% and 3%.
local HOLLOW = {
  [2] = { wanted = { turn = 0.1, growth = 10 }, worst = { turn = 0.2, growth = 40 } },
  [3] = { wanted = { turn = 0.2, growth = 2.5 }, worst = { turn = 0.3, growth = 10 } },
}
-- A curve that is seen at all is followed by then. What still seems hollow is a sharp crease.
local HOLLOW_LEVELS = 8

---@class (private) gpuport._Immersion
---@field sdf userdata
---@field box gpuport.BoxOptions
---@field bounds gpuport.Box The shape's.
---@field gap number
---@field background gpuport.Mesh With the cells that turned out to be empty, and the cells' tags.
---@field numbers gpuport.Array Each cell's, in the background.
---@field face_tags table[] The arguments of each call that gave one.
---@field is_short? boolean Whether it ran out of cells for its holes.

---@type table<gpuport.Mesh, gpuport._Immersion>
local origins = setmetatable({}, { __mode = "k" })

local function changed(origin, changes)
  for name, value in pairs(origin) do
    changes[name] = changes[name] or value
  end
  return changes
end

local function describe_place(place)
  return (#place == 2 and "%g, %g" or "%g, %g, %g"):format(table.unpack(place))
end

local function ends_of(min, max)
  return { min[1], min[2], min[3] or 0, max[1], max[2], max[3] or 0 }
end

local function on_grid(action, origin, ...)
  local box = origin.box
  return action(origin.sdf, ends_of(box.min, box.max), box.cells, gp.device "cpu", ...)
end

local function cut(origin, background, coarser)
  local box, min, max = origin.box, {}, {}
  for axis = 1, #box.cells do
    min[axis] = math.max(box.min[axis], origin.bounds.min[axis])
    max[axis] = math.min(box.max[axis], origin.bounds.max[axis])
  end
  local uncut = shapes.uncut_sides(box, origin.bounds)
  local mesh, kept =
    on_grid(core.mesh_immerse, origin, background, ends_of(min, max), uncut, coarser)
  origins[mesh] = changed(origin, { background = background, numbers = kept:nonzero() })
  return mesh
end

local function in_background(origin, cells)
  return origin.numbers:gather(gp.array(cells, { dtype = "i64", device = "cpu" })):totable()
end

local function cut_finer(mesh, cells)
  local origin = origins[mesh]
  local background = core.mesh_refine_cells(origin.background, in_background(origin, cells))
  return cut(origin, background, #origin.face_tags == 0 and mesh or nil)
end

---It frees the mesh that it is given, if it needs another.
local function part_gaps(mesh)
  for level = 1, SLOT.levels + 1 do
    local kind = level <= NOTCH.levels and NOTCH or SLOT
    local cells, place = core.mesh_gaps(mesh, kind.cosine, origins[mesh].gap)
    if #cells == 0 then
      break
    elseif level > SLOT.levels then
      local format = "the shape has a gap near (%s) that is too narrow for cells of this size; use "
        .. "more cells, or give gap = w to let gaps narrower than w close"
      check.fail(format, describe_place(place))
    end
    local coarser <close> = mesh
    mesh = cut_finer(coarser, cells)
  end
  return mesh
end

local function hollows_of(mesh)
  return core.mesh_hollows(mesh, gp.device "cpu")
end

---Splits the cells at holes and fillets, and of too many those at the tightest. It frees the mesh
---that it is given, if it needs another.
local function follow_hollows(mesh, max_cells)
  local first, worst = math.max(mesh.cells, DEFAULT_CELLS), HOLLOW[mesh.dim].worst
  max_cells = max_cells or worst.growth * first
  for _ = 1, HOLLOW_LEVELS do
    local turns, count = hollows_of(mesh), 0
    for _, aim in pairs(HOLLOW[mesh.dim]) do
      local most = aim == worst and max_cells or math.min(aim.growth * first, max_cells)
      local room = (most - mesh.cells) // 2 ^ mesh.dim
      local is_spent = aim ~= worst and most < 1.05 * mesh.cells -- Too little to pay for a round.
      count = math.max(count, is_spent and 0 or math.min(gp.gt(turns, aim.turn):count(), room))
    end
    origins[mesh].is_short = max_cells - mesh.cells
      < 2 ^ mesh.dim * gp.gt(turns, worst.turn):count()
    if count < 1 then
      break
    end
    local coarser <close> = mesh
    mesh =
      cut_finer(coarser, turns:scale(-1):argsort():slice({ 1, math.tointeger(count) }):totable())
  end
  return mesh
end

---Says why a mesh can't give the stress, if it ran out of cells for its holes.
---@param mesh gpuport.Mesh
---@return string?
function immersed.stress_fault(mesh)
  local origin, turns, place = origins[mesh], nil, nil
  if origin and origin.is_short then
    turns, place = hollows_of(mesh)
  end
  if not (turns and turns:max() > HOLLOW[mesh.dim].worst.turn) then
    return nil
  end
  local growths = 2 ^ (mesh.dim * gp.ceil(gp.log2(turns / HOLLOW[mesh.dim].worst.turn)))
  return (
    "the cells are too large for the stress at the hole or fillet near (%s), and the mesh may grow "
    .. "no more; give fem.immerse max_cells = %d, or refine = 0 to accept the cells that you choose"
  ):format(describe_place(place), math.ceil(gp.max(growths, 1):sum() / 5000 + 1) * 10000)
end

---Cells that are nearly cubes, and that fit the box unless it is much thinner than they are.
local function fit_cells(box, along_longest)
  local fitted, longest = { cells = {}, min = {}, max = {} }, 0
  for axis, low in ipairs(box.min) do
    longest = math.max(longest, box.max[axis] - low)
  end
  local width = longest / along_longest
  for axis, low in ipairs(box.min) do
    local length = box.max[axis] - low
    fitted.cells[axis] = math.max(math.ceil(length / width - 1e-9), 1)
    fitted.min[axis] = low
    fitted.max[axis] = length < width / 3 and low + width / 3 or box.max[axis]
  end
  return fitted
end

local function touched_cells(origin)
  local count = 1.0
  for _, cells in ipairs(origin.box.cells) do
    count = count * check.integer(cells, "each of cells", 1, 1 << 20)
  end
  if count > MAX_GRID_CELLS then
    check.fail("the grid can have at most %d cells, not %.15g", MAX_GRID_CELLS, count)
  end
  return on_grid(core.mesh_touched_cells, origin), count
end

---Thin parts fill little of their box, and so get more cells along it.
local function choose_cells(origin, box)
  local dim, along_longest = #box.min, 16
  for _ = 1, 4 do
    origin.box = fit_cells(box, along_longest)
    local mask <close>, count = touched_cells(origin)
    local growth = math.min(DEFAULT_CELLS / math.max(mask:count(), 1), 2 ^ 22 / count)
    along_longest = math.floor(along_longest * growth ^ (1 / dim) + 0.5)
  end
  return fit_cells(box, along_longest)
end

---@param shape any
---@param options table
---@return gpuport.Mesh
function immersed.new(shape, options)
  local tape = shapes.compile(shape, "the shape") --[[@as any]]
  if tape.device.backend == "lua" then
    check.fail "this needs the native core: the lua device has no cut cells"
  end
  local gap = check.type(options.gap or 0, "number", "gap")
  local max_cells = options.max_cells
    and check.integer(options.max_cells, "max_cells", 1, MAX_GRID_CELLS)
  if max_cells and options.refine then
    check.fail "max_cells limits the refinement at holes, which refine replaces; give only one"
  end
  local origin = { sdf = tape:_precise(), bounds = tape.bounds, gap = gap, face_tags = {} }
  local cells = options.cells
  local box =
    shapes.bounded_box({ cells = cells, min = options.min, max = options.max }, tape.bounds)
  origin.box = cells == nil and choose_cells(origin, box)
    or type(cells) == "number" and fit_cells(box, check.integer(cells, "cells", 1, 1 << 20))
    or box
  local mask <close> = touched_cells(origin)
  if not mask:any() then
    check.fail "the shape is empty, or outside the box"
  end
  local mesh =
    cut(origin, core.mesh_voxels(mask, 0, false, 0, false, shapes.unpack_box(origin.box)))
  for _ = 1, check.integer(options.refine or 0, "refine", 0, 8) do
    local coarser <close> = mesh
    mesh = cut_finer(coarser, immersed.cells_at_surface(coarser))
  end
  mesh = part_gaps(mesh) -- To large cells a small hole is a gap.
  return options.refine and mesh or part_gaps(follow_hollows(mesh, max_cells))
end

---@param mesh gpuport.Mesh
---@return integer[]
function immersed.cells_at_surface(mesh)
  local faces, face_tags = core.mesh_tagged_faces(mesh)
  local surface, cells = mesh.face_names.surface, {}
  for i, face in ipairs(faces) do
    local cell = (face >> 8) + 1
    cells[#cells + 1] = face_tags[i] == surface and cells[#cells] ~= cell and cell or nil
  end
  return cells
end

local function origin_of(mesh)
  return origins[mesh] or check.fail "use the mesh that fem.immerse or mesh:tag gave"
end

---The same mesh under a handle of its own.
---@param mesh gpuport.Mesh
---@return gpuport.Mesh
function immersed.copy(mesh)
  return immersed.adopt(core.mesh_refine(mesh, 0), mesh)
end

---Lets another handle of a mesh know how that was made.
---@param handle gpuport.Mesh
---@param mesh gpuport.Mesh
---@return gpuport.Mesh handle
function immersed.adopt(handle, mesh)
  origins[handle] = origins[mesh]
  return handle
end

---@param mesh gpuport.Mesh
---@param cells? integer[] By default all.
---@return gpuport.Mesh
function immersed.refine(mesh, cells)
  local origin = origin_of(mesh)
  local finer = part_gaps(
    cells and cut_finer(mesh, cells) or cut(origin, core.mesh_refine(origin.background, 1))
  )
  for _, arguments in ipairs(origin.face_tags) do
    local untagged <close> = finer
    finer = core.mesh_tag_surface(untagged, table.unpack(arguments, 1, 3))
    origins[finer] = origins[untagged]
  end
  return finer
end

---@param mesh gpuport.Mesh
---@param test function
---@param tag integer
---@param name? string
---@return gpuport.Mesh? tagged Nil if the test chose nothing.
function immersed.tag_faces(mesh, test, tag, name)
  local origin = origin_of(mesh)
  local tagged, has_any = core.mesh_tag_surface(mesh, test, tag, name)
  local face_tags = table.move(origin.face_tags, 1, #origin.face_tags, 1, {})
  table.insert(face_tags, { test, tag, name })
  origins[tagged] = changed(origin, { face_tags = face_tags })
  return has_any and tagged or nil
end

---@param mesh gpuport.Mesh
---@param cells integer[]
---@param tag integer
---@param name? string
---@return gpuport.Mesh
function immersed.tag_cells(mesh, cells, tag, name)
  local origin, tagged = origin_of(mesh), core.mesh_tag_cells(mesh, cells, tag, name)
  local background = core.mesh_tag_cells(origin.background, in_background(origin, cells), tag, name)
  origins[tagged] = changed(origin, { background = background })
  return tagged
end

return immersed
