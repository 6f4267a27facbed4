-- MailStore::commit, and the sweeps.

-- As Verdict::Kind in mail_store.h.
local NOT_STORED, STORED, DUPLICATE, CONFLICT, TOO_OLD = 0, 1, 2, 3, 4
local ALL_FULL, ARCHIVE_FULL, OVER_QUOTA, UNKNOWN_BLOB, UNFINISHED_BLOB = 5, 6, 7, 8, 9

local function read_batch(arguments)
  local batch, read = { acknowledgements = {}, submissions = {} }, reader(arguments[1])
  batch.version, batch.most_bytes, batch.most_depth, batch.now = read('>I8I8I4I8')
  for i = 1, read('>I4') do
    local sequence, has_receipt = read('>I8B')
    batch.acknowledgements[i] =
      { sequence = sequence, letter = has_receipt ~= 0 and read_letter(read, arguments) }
  end
  for i = 1, read('>I4') do
    local id, fingerprint, sent_at, sender, blobs = read('>c16c16I8c8I4c0')
    batch.submissions[i] = { id = id, fingerprint = fingerprint, sent_at = sent_at, sender = sender,
      blobs = split(blobs, 16), letter = read_letter(read, arguments) }
  end
  return batch
end

local function load_for(mail, batch)
  local pages, ids, mailboxes = {}, {}, {}
  local function note(letter)
    for _, mailbox in ipairs(letter.mailboxes) do mailboxes[#mailboxes + 1] = mailbox end
  end
  for i, ack in ipairs(batch.acknowledgements) do pages[i] = page_field(ack.sequence) end
  mail.t:hash('pages'):load(pages)
  for _, ack in ipairs(batch.acknowledgements) do
    local slot = mail:slot_of(ack.sequence)
    if slot then mailboxes[#mailboxes + 1] = slot:sub(3, 10) end
    if ack.letter then note(ack.letter) end
  end
  for i, submission in ipairs(batch.submissions) do
    ids[i] = submission.id
    note(submission.letter)
  end
  mail:load_depths(mailboxes)
  for _, day in ipairs(mail.t.days) do mail.t:ids_of(day):load(ids) end
end

local function file(mail, batch, letter, kind)
  local t, placed, skipped, delivered = mail.t, {}, {}, false
  if #letter.mailboxes == 0 then return { kind = NOT_STORED } end
  if kind ~= NOTICE and t.mail_bytes + t.blob_bytes + letter.bytes > batch.most_bytes then
    return { kind = OVER_QUOTA }
  end
  for copy, mailbox in ipairs(letter.mailboxes) do
    local is_archive = letter.archives[copy] == ARCHIVE
    if mail:depth_of(mailbox)[kind] < batch.most_depth then
      placed[#placed + 1], delivered = copy, delivered or not is_archive
    elseif is_archive then
      return { kind = ARCHIVE_FULL }
    else
      skipped[#skipped + 1] = mailbox
    end
  end
  if #skipped > 0 and not delivered then return { kind = ALL_FULL } end
  local first, archived = mail:place(letter, placed, kind)
  return { kind = STORED, accepted_at = letter.accepted_at, skipped = table.concat(skipped),
    first = first, archived = archived }
end

local function earlier_verdict(t, submission)
  for _, day in ipairs(t.days) do
    local known = t:ids_of(day):get(submission.id)
    if known then
      local fingerprint, accepted_at, rest = unpack_from('>c16I8', known)
      if fingerprint ~= submission.fingerprint then return { kind = CONFLICT } end
      return { kind = DUPLICATE, accepted_at = accepted_at, skipped = known:sub(rest) }
    end
  end
end

local function objection_to_blobs(t, submission, now)
  for _, id in ipairs(submission.blobs) do
    local b = load_blob(t, id)
    if not b or has_expired(b, now) or not is_for(t, b, submission.sender) then
      return { kind = UNKNOWN_BLOB }
    end
    if b.stored < b.size then return { kind = UNFINISHED_BLOB } end
  end
end

local function submit(mail, batch, submission, floor)
  local t, letter = mail.t, submission.letter
  local verdict = earlier_verdict(t, submission)
    or submission.sent_at < floor and { kind = TOO_OLD }
    or objection_to_blobs(t, submission, batch.now)
    or file(mail, batch, letter, 0)
  if verdict.kind ~= STORED then return verdict end

  t:remember(submission.id, submission.sent_at,
    submission.fingerprint .. u64(verdict.accepted_at) .. verdict.skipped)
  for _, id in ipairs(submission.blobs) do
    local b = load_blob(t, id)
    change_blob(t, b, function()
      b.expires_at = math.max(b.named ~= 0 and b.expires_at or 0, letter.expires_at)
      b.named = 1
      add_readers(t, b, letter.mailboxes)
      add_holds(t, b, verdict.archived)
    end)
  end
  return verdict
end

function jobs.commit(t, arguments)
  local batch, verdicts = read_batch(arguments), {}
  t:check(batch.version)
  local mail, floor = open_mail(t, batch.now), number_in(hash(GROUP):get('floor'))
  load_for(mail, batch)

  local function answer(v)
    local skipped = v.skipped or ''
    verdicts[#verdicts + 1] = pack('>BI8I8I4', v.kind, v.accepted_at or 0, v.first or 0, #skipped)
      .. skipped
  end
  for _, ack in ipairs(batch.acknowledgements) do
    answer(mail:settle(ack.sequence) and ack.letter and file(mail, batch, ack.letter, NOTICE)
      or { kind = NOT_STORED })
  end
  for _, submission in ipairs(batch.submissions) do answer(submit(mail, batch, submission, floor)) end
  mail:save()
  if mail.changed then t.commits = t.commits + 1 end
  return table.concat(verdicts)
end

-- Drops old ids, and returns sequences between which all the expired mail lies.
function jobs.sweep_mail(t, now)
  local MOST_PAGES = 1024
  t:forget_ids_before(number_in(hash(GROUP):get('floor')))
  local due = t:hash('expiry'):range('-', '[' .. now[1] .. '\255', MOST_PAGES)
  if #due == 0 then return pack('>I8I8', 0, 0) end
  if #due == 2 * MOST_PAGES then return pack('>I8I8', 1, t.head) end
  local first, last = NEVER, 0
  for i = 1, #due, 2 do
    local start = unpack_from('>I8', due[i], 9) * PAGE
    first, last = math.min(first, start), math.max(last, start + PAGE - 1)
  end
  return pack('>I8I8', first, math.min(last, t.head))
end

local function release_holds(mail, b, released_until)
  local MOST_HOLDS = 1024
  local content = content_of(mail.t, b)
  -- Asking for no more than there are keeps the search from running on through deleted keys.
  local holds = content:range('[h', '(i', math.min(b.holds, MOST_HOLDS))
  for i = 1, #holds, 2 do
    if not mail:slot_of(number_in(holds[i]:sub(2))) then
      content:set(holds[i], false)
      change_blob(mail.t, b, function()
        b.holds, b.expires_at = b.holds - 1, math.max(b.expires_at, released_until)
      end)
    end
  end
end

-- Looks again at blobs that the gateway has picked. Returns how many it dropped.
function jobs.sweep_blobs(t, arguments)
  local read, dropped = reader(arguments[1]), 0
  local now, released_until = read('>I8I8')
  local mail = open_mail(t, now)
  for _ = 1, read('>I4') do
    local id, serial, uploader_is_gone = read('>c16c8B')
    local b = load_blob(t, id)
    if b and b.serial == serial then
      if has_expired(b, now) or (b.named == 0 and uploader_is_gone ~= 0) then
        drop_blob(t, b)
        dropped = dropped + 1
      elseif b.holds > 0 then
        release_holds(mail, b, released_until)
      end
    end
  end
  return dropped
end
