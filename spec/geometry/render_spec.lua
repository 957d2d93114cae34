local geometry = require "spec.geometry.support"
local gp = require "gpuport"
local support = require "spec.support"

local geo = gp.geometry

-- The red channel of the picture, as rows.
local function reds(shape, options)
  local file <close> = geometry.scratch_file "png"
  shape:compile({ dtype = "f32" }):render(file.path, options)
  return support.read_png(file.path):slice({}, {}, 1)
end

support.on_each_device("pictures #png", function()
  it("of a plane figure have x to the right and y up", function()
    local quadrant = geo.rectangle({ 2, 1 }):translate { 1, 0.5 }
    local box = { min = { -2, -1 }, max = { 2, 1 } }
    local options = { box = box, size = { 4, 2 }, color = { 0, 0, 0 }, contours = false }
    assert.same({ { 255, 255, 0, 0 }, { 255, 255, 255, 255 } }, reds(quadrant, options):totable())
  end)

  it("of a solid show it from the viewer's side, lit from the upper left", function()
    local ball = geo.sphere(0.5):translate { 0.5, 0, 0.5 }
    local options = { box = geometry.cube(1, 1), from = { 0, -1, 0 }, size = 20 }
    options.color, options.background = { 1, 1, 1 }, { 0, 0, 0 }
    local picture = reds(ball, options)
    assert.equal(picture:sum(), picture:slice({ 1, 10 }, { 11, 20 }):sum())
    assert.is_true(picture:get(4, 14) > picture:get(8, 17) + 30 and picture:get(8, 17) > 0)
    assert.near(math.pi * (5 / 1.08) ^ 2, gp.gt(picture, 80):sum(), 12)
  end)
end)

describe("pictures #png", function()
  it("frame shapes that have no bounds", function()
    assert.is_true(reds(geo.plane(), { size = 16 }):get(10, 8) < 200)
  end)

  it("of a closed mesh are those of its distance", function()
    local mesh = geo.torus(0.6, 0.3):surface(geometry.cube(1, 12))
    local options = { size = { 48, 40 }, from = { 1, -2, 2 }, up = "x" }
    local drawn, traced = reds(mesh, options):astype "f64", reds(mesh | mesh, options)
    assert.is_true(drawn:min() < 100 and gp.abs(drawn - traced):mean() < 1)
  end)

  it("of a plane figure have each row in its place, however tall they are", function()
    local box = { min = { 0, 0 }, max = { 1, 700 } }
    local options = { box = box, size = { 1, 700 }, color = { 0, 0, 0 }, contours = false }
    local picture = reds(geo.plane({ 0, 1 }, 130), options)
    assert.same({ 255, 0 }, { picture:slice({ 1, 570 }):min(), picture:slice({ 571, 700 }):max() })
  end)

  it("refuse bad options", function()
    local tape = geo.sphere(1):compile()
    -- stylua: ignore
    for _, case in ipairs {
      { function() tape:render "ball.jpg" end, ".png" },
      { function() tape:render("ball.png", { size = 1e5 }) end, "from 1 to 8192" },
      { function() tape:render("ball.png", { color = { 255, 0, 0 } }) end, "from 0 to 1" },
      { function() tape:render("ball.png", { from = { 0, 0, 0 } }) end, "length" },
    } do
      support.assert_raises(table.unpack(case))
    end
  end)
end)
