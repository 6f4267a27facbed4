-- The steps of a migration from the embedded store.

local importers = {}

function importers.records(t, read)
  local name, value = read('>c9I4c0')
  t.version = 1
  t:hash('records'):set(name, u64(t.version) .. value)
end

function importers.ids(t, read) t:remember(read('>c16I8I4c0')) end

-- Its bytes have been appended already.
function importers.blobs(t, read)
  local id, expires_at, named, was_held, readers = read('>c16I8BBI4c0')
  local b = load_blob(t, id)
  change_blob(t, b, function()
    b.expires_at, b.named = expires_at, named
    add_readers(t, b, split(readers, 8))
    -- No mail has this sequence, so the next sweep releases it, with the usual grace.
    if was_held ~= 0 then add_holds(t, b, { 0 }) end
  end)
end

function importers.mail(t, read, arguments, mail)
  local is_notice, held = read('>BI4c0')
  local letter, placed = read_letter(read, arguments), {}
  for copy = 1, #letter.mailboxes do placed[copy] = copy end
  local _, archived = mail:place(letter, placed, is_notice * NOTICE)
  for _, id in ipairs(split(held, 16)) do
    local b = load_blob(t, id)
    change_blob(t, b, function() add_holds(t, b, archived) end)
  end
end

-- Stores the next items of one kind, and counts them in the same write, so none is stored twice.
function jobs.import(t, arguments)
  local read, progress = reader(arguments[1]), hash('smgate:migration')
  local kind, done, count, now = read('>I4c0I8I4I8')
  if number_in(progress:get(t.id .. kind)) ~= done then refuse('raced') end
  local mail = open_mail(t, now)
  for _ = 1, count do importers[kind](t, read, arguments, mail) end
  mail:save()
  progress:set(t.id .. kind, u64(done + count))
end

-- Undoes a tenant's import. Returns whether there is more to do.
function jobs.discard(t)
  local more = jobs.erase(t)
  t.erased, t.version = 0, 0
  for kind in pairs(importers) do hash('smgate:migration'):set(t.id .. kind, false) end
  return more
end

function jobs.put(_, arguments) hash(arguments[1]):set(arguments[2], arguments[3]) end
