-- Gathers the frames of an animation, and draws them on one scale.

local check = require "gpuport.check"
local colors = require "gpuport.array.colors"
local constructors = require "gpuport.array.constructors"
local core = require "gpuport.core"
local dispatch = require "gpuport.dispatch"
local plot = require "gpuport.picture.plot"
local png = require "gpuport.array.png"

local MOST_FRAMES = 10000
local own_options = { fps = true, plays = true, frames = true }

---A function that gives each frame, and their number if that is known.
local function source_of(frames, count)
  if type(frames) == "function" then
    return frames, count and check.integer(count, "frames", 1, MOST_FRAMES)
  elseif
    check.is(frames, "Array") and #frames.shape < 2
    or not check.is(frames, "Array") and (type(frames) ~= "table" or getmetatable(frames))
  then
    check.expected(frames, "the frames", "a list, a function, or an array of at least two axes")
  elseif
    type(frames) == "table"
    and #frames > 1
    and rawequal(frames[1], frames[#frames])
    and rawequal(frames[1], frames[#frames - 1])
    and rawequal(frames[1], frames[2])
  then
    check.fail "the frames are all one object; put u:clone() in the list, or give a function"
  end
  local function frame_at(number)
    return frames[number]
  end
  return frame_at,
    check.integer(count or #frames, "the number of frames", 1, math.min(#frames, MOST_FRAMES))
end

local function options_for(number, shared, own)
  local options = {}
  for key, value in pairs(shared) do
    if not own_options[key] then
      options[key] = value
    end
  end
  for key, value in pairs(own) do
    options[key] = value
  end
  if type(options.title) == "function" then
    options.title = options.title(number)
  end
  return options
end

---A picture is drawn at once if its scale is known, and else copied, since its array may change.
local function read_frame(frame, number, shared)
  local replicate = dispatch.find("replicate", frame)
  frame = replicate and replicate(frame) or frame
  if check.is(frame, "Array") and #frame.shape >= 2 then
    local options = check.options(options_for(number, shared, {}), png.option_names)
    if #frame.shape > 2 or options.min and options.max then
      return { png = png.draw(frame, nil, options) }
    end
    return { array = frame:to "cpu", options = options }
  elseif not check.is(frame, "Array") and (type(frame) ~= "table" or getmetatable(frame)) then
    check.expected(frame, "frame " .. number, "an array, or a table such as {x = x, y = u}")
  end
  local is_values = type(frame) ~= "table" or frame[1] ~= nil
  return { plot = plot.read(options_for(number, shared, is_values and { y = frame } or frame)) }
end

local function draw_all(list)
  local plots, low, high, files = {}, math.huge, -math.huge, {}
  for _, frame in ipairs(list) do
    table.insert(plots, frame.plot)
    if frame.array then
      local values = core.summarize(frame.array, 1, 1)[1]
      low, high = values.low < low and values.low or low, values.high > high and values.high or high
    end
  end
  if #plots > 0 and #plots < #list then
    check.fail "the frames must be all pictures or all plots"
  end
  local draw_plot = #plots > 0 and plot.lay_out(plots)
  local ends = { low, high } --[[@as table]]
  local extremes = constructors.array(ends, { device = "cpu" })
  for number, frame in ipairs(list) do
    local array <close> = frame.array
    if array then
      frame.options.min, frame.options.max = colors.range(extremes, frame.options)
    end
    files[number] = frame.png
      or draw_plot and draw_plot(frame.plot)
      or png.draw(array, nil, frame.options)
  end
  return files
end

---@param path string
---@param frames any
---@param options? gpuport.AnimationOptions
return function(path, frames, options)
  local known = { "fps", "plays", "frames", table.unpack(png.option_names) }
  options =
    check.options(options, table.move(plot.option_names, 1, #plot.option_names, #known + 1, known))
  local fps = check.type(options.fps or 15, "number", "fps")
  if not (fps >= 0.01 and fps <= 100) then
    check.expected(fps, "fps", "from 0.01 to 100")
  end
  local plays = options.plays ~= nil and check.integer(options.plays, "plays", 1, 1000000) or 0
  local frame_at, count = source_of(frames, options.frames)
  local list = {}
  for number = 1, count or MOST_FRAMES + 1 do
    local frame = frame_at(number)
    if frame == nil and not count and number > 1 then
      break
    elseif number > MOST_FRAMES then
      check.fail("an animation has at most %d frames; give their number in frames", MOST_FRAMES)
    end
    list[number] = read_frame(frame, number, options)
  end
  core.save_animation(path, draw_all(list), 1 / fps, plays)
end
