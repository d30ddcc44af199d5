-- Types away saxpy's wait, checks the finding, applies its fix, and sees it clear.

local function await(what, holds)
  assert(vim.wait(120000, holds, 10), what .. ': ' .. vim.inspect(vim.diagnostic.get(0)))
end

local function errors()
  return vim.diagnostic.get(0, { severity = vim.diagnostic.severity.ERROR })
end

local function has_passed()
  return vim.iter(vim.diagnostic.get(0)):any(function(it)
    return it.code == 'verdict' and it.message:find('pass')
  end)
end

vim.cmd.edit('k.s')
await('no verdict', has_passed)

vim.fn.search('s_waitcnt vmcnt')
vim.cmd.normal('dd')
await('no finding', function() return #errors() > 0 end)
local found = errors()[1]
local marked = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})
assert(found.code == 'missing-wait', found.code)
assert(vim.deep_equal(marked, { 'v_fmac_f32 v2, s6, v1' }), vim.inspect(marked))
assert(not has_passed(), 'the old verdict is still up')

vim.lsp.buf.code_action({ context = { only = { 'quickfix' } }, apply = true })
await('the finding stays', function() return #errors() == 0 end)

vim.cmd.write()
await('no verdict after the save', has_passed)
