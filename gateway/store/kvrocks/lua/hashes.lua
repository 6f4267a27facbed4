-- These files are joined, in the order that gateway/CMakeLists.txt gives, into the one script that
-- makes every change to a group. docs/kvrocks.md has the layout, and layout.h is its other reader.
--
-- Kvrocks does not undo a script that fails. So a job only reads and decides, and what it sets is
-- kept here until it has ended well. A number is a double: times and sequences stay below 2^53,
-- and random ids are kept as bytes.

local pack, unpack_from = struct.pack, struct.unpack

local function u64(number) return pack('>I8', number) end

local function number_in(bytes) return bytes and (unpack_from('>I8', bytes)) or 0 end

-- Lua's stack holds only some thousands of arguments. Even, so that pairs stay together.
local SLICE = 2048

local function call_in_slices(command, key, list)
  local replies = {}
  for first = 1, #list, SLICE do
    local last = math.min(first + SLICE - 1, #list)
    replies[#replies + 1] = redis.call(command, key, unpack(list, first, last))
  end
  return replies
end

-- A hash of Kvrocks, as the present job has changed it. An absent field is false.
local Hash = {}
Hash.__index = Hash

local open_hashes = {}

local function hash(key)
  open_hashes[key] = open_hashes[key] or setmetatable({ key = key, known = {}, changed = {} }, Hash)
  return open_hashes[key]
end

-- Reads many fields at once, which is quicker than leaving each to `get`.
function Hash:load(fields)
  local wanted = {}
  for _, field in ipairs(fields) do
    if self.known[field] == nil then
      self.known[field] = false
      wanted[#wanted + 1] = field
    end
  end
  for slice, values in ipairs(call_in_slices('HMGET', self.key, wanted)) do
    for i, value in ipairs(values) do
      self.known[wanted[(slice - 1) * SLICE + i]] = value
    end
  end
end

function Hash:get(field)
  if self.known[field] == nil then self.known[field] = redis.call('HGET', self.key, field) end
  return self.known[field]
end

function Hash:set(field, value)
  self.known[field] = value
  self.changed[field] = true
end

function Hash:drop() self.dropped = true end

-- Fields and values in turn, in order, as they were before the job.
function Hash:range(low, high, limit)
  return redis.call('HRANGEBYLEX', self.key, low, high, 'LIMIT', 0, limit)
end

function Hash:flush()
  if self.dropped then return redis.call('DEL', self.key) end
  local erased, written = {}, {}
  for field in pairs(self.changed) do
    local value = self.known[field]
    if value then
      written[#written + 1] = field
      written[#written + 1] = value
    else
      erased[#erased + 1] = field
    end
  end
  -- In this order: a hash that has been empty starts afresh, with no deleted keys to step over.
  call_in_slices('HDEL', self.key, erased)
  call_in_slices('HSET', self.key, written)
end

-- Returns a function that unpacks the next values from `bytes` each time that it is called.
local function reader(bytes)
  local at = 1
  local function advance(...)
    at = select(-1, ...)
    return ...
  end
  return function(format) return advance(unpack_from(format, bytes, at)) end
end

-- Cuts `bytes` into a list of strings of one size.
local function split(bytes, size)
  local list = {}
  for at = 1, #bytes, size do list[#list + 1] = bytes:sub(at, at + size - 1) end
  return list
end
