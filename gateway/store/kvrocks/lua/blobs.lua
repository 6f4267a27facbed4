-- Attachments. A tenant's `blobs` has each one's facts; its bytes ('d'), readers ('r') and holds
-- ('h') are in a hash of its own, which is dropped at once.

local BLOB = '>c8c8I8I8I8BI8I8'
local BYTES_PER_BLOB, BYTES_PER_READER = 4096, 32 -- As in blob_store.h.

local function encode_blob(b)
  return pack(BLOB, b.serial, b.uploader, b.size, b.stored, b.expires_at, b.named, b.readers,
    b.holds) .. b.cover
end

local function load_blob(t, id)
  local facts = t:hash('blobs'):get(id)
  if not facts then return nil end
  local b = { id = id, cover = facts:sub(struct.size(BLOB) + 1) }
  b.serial, b.uploader, b.size, b.stored, b.expires_at, b.named, b.readers, b.holds =
    unpack_from(BLOB, facts)
  return b
end

local function content_of(t, b) return t:hash('blob:' .. b.serial) end

local function has_expired(b, now) return b.holds == 0 and b.expires_at <= now end

local function is_for(t, b, mailbox)
  return mailbox == b.uploader or content_of(t, b):get('r' .. mailbox)
end

-- Enters a blob in all that counts or lists it (1), or takes it out (-1).
local function account(t, b, sign)
  local charge = sign * (b.size + BYTES_PER_BLOB + BYTES_PER_READER * b.readers)
  t.blob_bytes = t.blob_bytes + charge
  if b.named == 0 then t.unnamed_bytes = t.unnamed_bytes + charge end
  if b.stored < b.size then
    local unfinished = number_in(t:hash('uploads'):get(b.uploader)) + sign
    t:hash('uploads'):set(b.uploader, unfinished > 0 and u64(unfinished))
  end
  -- Every sweep looks at one that is unnamed or held, and at any other once it has expired.
  local due = (b.named == 0 or b.holds > 0) and 0 or b.expires_at
  t:hash('due'):set(u64(due) .. b.id, sign > 0 and '')
  t:hash('blobs'):set(b.id, sign > 0 and encode_blob(b))
end

local function change_blob(t, b, change)
  account(t, b, -1)
  change()
  account(t, b, 1)
end

local function drop_blob(t, b)
  account(t, b, -1)
  content_of(t, b):drop()
end

local function add_readers(t, b, mailboxes)
  local content, fields = content_of(t, b), {}
  for i, mailbox in ipairs(mailboxes) do fields[i] = 'r' .. mailbox end
  content:load(fields)
  for i, mailbox in ipairs(mailboxes) do
    if not is_for(t, b, mailbox) then
      content:set(fields[i], '')
      b.readers = b.readers + 1
    end
  end
end

local function add_holds(t, b, sequences)
  local content = content_of(t, b)
  for _, sequence in ipairs(sequences) do
    if not content:get('h' .. u64(sequence)) then
      content:set('h' .. u64(sequence), '')
      b.holds = b.holds + 1
    end
  end
end

function jobs.begin_blob(t, arguments)
  t:check()
  local b, read = { stored = 0, named = 0, readers = 0, holds = 0 }, reader(arguments[1])
  b.id, b.serial, b.uploader, b.size, b.expires_at, b.cover = read('>c16c8c8I8I8I4c0')
  local most_bytes, most_unfinished, now = read('>I8I4I8')

  local known = load_blob(t, b.id)
  if known then
    if known.uploader ~= b.uploader or known.size ~= b.size then refuse('reused') end
    if has_expired(known, now) then
      change_blob(t, known, function() known.expires_at = b.expires_at end)
    end
    return encode_blob(known)
  end
  local wanted = b.size + BYTES_PER_BLOB
  if number_in(t:hash('uploads'):get(b.uploader)) >= most_unfinished then refuse('unfinished') end
  if t.unnamed_bytes + wanted > most_bytes / 2 then refuse('unnamed') end
  if t.mail_bytes + t.blob_bytes + wanted > most_bytes then refuse('full') end
  account(t, b, 1)
  return encode_blob(b)
end

-- Stores the bytes if they start at the blob's end. Returns where that was.
function jobs.extend_blob(t, arguments)
  t:check()
  local id, serial, offset, expires_at = unpack_from('>c16c8I8I8', arguments[1])
  local b, bytes = load_blob(t, id), arguments[2]
  if not b or b.serial ~= serial then refuse('no blob') end
  local stored = b.stored
  if offset == stored and #bytes > 0 then
    content_of(t, b):set('d' .. u64(stored + #bytes), bytes)
    change_blob(t, b, function() b.stored, b.expires_at = stored + #bytes, expires_at end)
  end
  return u64(stored)
end

-- Returns whether there is more to do.
function jobs.erase(t)
  local BLOBS_AT_ONCE = 256
  t.erased = 1
  local found = t:hash('blobs'):range('-', '+', BLOBS_AT_ONCE)
  for i = 1, #found, 2 do drop_blob(t, load_blob(t, found[i])) end
  for _, name in ipairs({ 'records', 'journal', 'pages', 'letters', 'shares', 'mailboxes', 'expiry' }) do
    t:hash(name):drop()
  end
  t:forget_ids_before(math.huge)
  t.mail_bytes, t.waiting = 0, 0
  return #found == 2 * BLOBS_AT_ONCE and 1 or 0
end
