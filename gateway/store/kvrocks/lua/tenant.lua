-- A tenant's state, and the jobs on its records and on the group as a whole. A job is given the
-- tenant and a list of strings, and returns its answer.

local jobs = {}

local GROUP, TENANTS = 'smgate:group', 'smgate:tenants'
local STATE = '>I8I8I8BI8I8I8I8'
local NO_STATE = string.rep('\0', struct.size(STATE))
local DAY = 86400000

-- Ends the job, and nothing of it is written.
local function refuse(why) error({ refusal = why }) end

local Tenant = {}
Tenant.__index = Tenant

local function load_tenant(id)
  local t = setmetatable({ id = id, before = hash(TENANTS):get(id) or NO_STATE }, Tenant)
  t.prefix = string.format('smgate:' .. string.rep('%02x', 8) .. ':', id:byte(1, 8))
  t.version, t.head, t.commits, t.erased, t.mail_bytes, t.blob_bytes, t.unnamed_bytes, t.waiting =
    unpack_from(STATE, t.before)
  t.days = split(t.before:sub(#NO_STATE + 1), 8)
  t.had_waiting, t.had_bytes = t.waiting, t.mail_bytes + t.blob_bytes
  return t
end

function Tenant:hash(name) return hash(self.prefix .. name) end

function Tenant:check(version)
  if self.erased ~= 0 then refuse('erased') end
  if version and version ~= self.version then refuse('stale') end
end

-- Returns the state as it now is.
function Tenant:save()
  local state = pack(STATE, self.version, self.head, self.commits, self.erased, self.mail_bytes,
    self.blob_bytes, self.unnamed_bytes, self.waiting) .. table.concat(self.days)
  if state == self.before then return state end
  hash(TENANTS):set(self.id, state)
  local group = hash(GROUP)
  local waiting, bytes = unpack_from('>I8I8', group:get('totals') or NO_STATE)
  group:set('totals', pack('>I8I8', waiting + self.waiting - self.had_waiting,
    bytes + self.mail_bytes + self.blob_bytes - self.had_bytes))
  return state
end

-- Message ids are in a hash for each day of sending, so that a day's are dropped at once.
function Tenant:ids_of(day) return self:hash('ids:' .. number_in(day)) end

function Tenant:remember(id, sent_at, facts)
  local day, is_new = u64(math.floor(sent_at / DAY)), true
  for _, known in ipairs(self.days) do is_new = is_new and known ~= day end
  if is_new then table.insert(self.days, day) end
  self:ids_of(day):set(id, facts)
  self.newest = self.newest or number_in(hash(GROUP):get('newest'))
  if sent_at > self.newest then
    self.newest = sent_at
    hash(GROUP):set('newest', u64(sent_at))
  end
end

function Tenant:forget_ids_before(floor)
  for i = #self.days, 1, -1 do
    if (number_in(self.days[i]) + 1) * DAY <= floor then
      self:ids_of(table.remove(self.days, i)):drop()
    end
  end
end

-- Whether this server has a session's writes up to a tick, and so all that came before them.
local function has_reached(position)
  local session, tick = unpack_from('>c8I8', position)
  return number_in(hash(GROUP):get('session:' .. session)) >= tick
end

function jobs.reached(_, position)
  if not has_reached(position[1]) then refuse('undone') end
end

function jobs.states(_, ids)
  local states = {}
  hash(TENANTS):load(ids)
  for i, id in ipairs(ids) do states[i] = hash(TENANTS):get(id) or NO_STATE end
  return states
end

-- Sets a field unless it is set, and returns what it holds.
function jobs.claim(_, arguments)
  local target, field = hash(arguments[1]), arguments[2]
  if not target:get(field) then target:set(field, arguments[3]) end
  return target:get(field)
end

function jobs.raise_floor(_, wanted)
  local group = hash(GROUP)
  local newest = number_in(group:get('newest'))
  local floor = math.min(number_in(wanted[1]), newest > 0 and newest + 1 or 0)
  if floor > number_in(group:get('floor')) then group:set('floor', u64(floor)) end
  return group:get('floor')
end

-- The journal has one entry for each record, under the version that last changed it.
function jobs.write_records(t, arguments)
  local read = reader(arguments[1])
  local version, journalled, count = read('>I8BI4')
  t:check(version)
  t.version = version + 1
  local records, journal, stamp = t:hash('records'), t:hash('journal'), u64(t.version)
  for _ = 1, count do
    local name, kept, value = read('>c9BI4c0')
    if journalled ~= 0 then
      local old = records:get(name)
      if old then journal:set(old:sub(1, 8) .. name, false) end
      journal:set(stamp .. name, '')
    end
    records:set(name, kept ~= 0 and stamp .. value)
  end
end
