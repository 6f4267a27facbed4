-- Runs a round's jobs in order. ARGV has the session's id, the last position that its gateway saw
-- confirmed, and for each job its name, its tenant, a count, and so many arguments.

local function flush()
  for _, changed in pairs(open_hashes) do changed:flush() end
  open_hashes = {}
end

local function decide(job, tenant, arguments)
  local t = load_tenant(tenant)
  local answer = jobs[job](t, arguments)
  return { '', t.before, t:save(), answer or '' }
end

local function run(job, tenant, arguments)
  local ok, result = pcall(decide, job, tenant, arguments)
  if ok then
    flush()
    return result
  end
  open_hashes = {}
  return { type(result) == 'table' and (result.refusal or result.err) or tostring(result) }
end

-- A history that lacks a confirmed write stays marked, so that no gateway builds on it.
local group = hash(GROUP)
if not has_reached(ARGV[2]) then group:set('lost', '') end
if group:get('lost') then
  flush()
  return {}
end

local tick = number_in((group:get('position') or NO_STATE):sub(9)) + 1
local answers = { ARGV[1] .. u64(tick) }
group:set('position', answers[1])
group:set('session:' .. ARGV[1], u64(tick))
flush()

local at = 3
while at <= #ARGV do
  local count, arguments = tonumber(ARGV[at + 2]), {}
  for i = 1, count do arguments[i] = ARGV[at + 2 + i] end
  answers[#answers + 1] = run(ARGV[at], ARGV[at + 1], arguments)
  at = at + 3 + count
end
return answers
