-- Teaches gpuport's functions about distributed values. Scripts without MPI pay nothing for that.

---Sends the calls of `owner[name]` for which `applies` is true to `handler`.
---@param owner any
---@param name string
---@param applies fun(...): any
---@param handler function
return function(owner, name, applies, handler)
  local plain = owner[name]
  owner[name] = function(...)
    if applies(...) then
      return handler(...)
    end
    return plain(...)
  end
end
