-- The rows of a tab-separated file, keyed by its header, with numbers converted. Comments
-- may come before the header.
return function(path)
  local rows, header = {}, nil
  for line in io.lines(path) do
    local cells = {}
    for cell in (line .. "\t"):gmatch "([^\t]*)\t" do
      table.insert(cells, cell)
    end
    if header then
      local row = {}
      for column, name in ipairs(header) do
        row[name] = tonumber(cells[column]) or cells[column]
      end
      table.insert(rows, row)
    end
    header = header or not line:find "^#" and cells
  end
  return rows
end
