-- Waiting mail. Each delivery is a slot in the page of 64 sequences that it falls in, and a commit
-- starts a new page, so pages only ever shrink. `mailboxes` and `expiry` list the pages.

local PAGE = 64
local COPIES_PER_PIECE = 64
local SLOT = '>BBc8I4I4I8I4I4' -- Index, flags, mailbox, copy, distance from the letter's first
                               -- sequence, expiry, the letter's bytes, one delivery's bytes.
local SLOT_BYTES = struct.size(SLOT)
local ARCHIVE, NOTICE, SHARED = 1, 2, 4
local NEVER = 2 ^ 53
-- Sequences keep up with the clock, so a store that is put back from a copy does not use again
-- those that were used since.
local SEQUENCES_PER_MILLISECOND = 1024

-- The changes of one job to a tenant's mail.
local Mail = {}
Mail.__index = Mail

local function open_mail(t, now)
  local start = math.max(t.head + 1, math.min(now * SEQUENCES_PER_MILLISECOND, NEVER / 2))
  return setmetatable({
    t = t,
    next = math.ceil(start / PAGE) * PAGE,
    pages = {},
    depths = {},
    letters = t:hash('letters'),
    mailboxes = t:hash('mailboxes'),
  }, Mail)
end

local function page_field(sequence) return u64(math.floor(sequence / PAGE)) end

function Mail:page_of(sequence)
  local number = math.floor(sequence / PAGE)
  local page = self.pages[number]
  if page then return page end
  page = { slots = {}, left = {}, due = NEVER }
  local stored = number * PAGE <= self.t.head and self.t:hash('pages'):get(u64(number))
  if stored then
    page.due = number_in(stored)
    for _, slot in ipairs(split(stored:sub(9), SLOT_BYTES)) do page.slots[slot:byte()] = slot end
  end
  self.pages[number] = page
  return page
end

function Mail:slot_of(sequence) return self:page_of(sequence).slots[sequence % PAGE] end

-- A mailbox's depth follows its pages, where it also stops a search that has passed the last.
local function depth_field(mailbox) return mailbox .. '\255' end

function Mail:load_depths(mailboxes)
  local fields = {}
  for i, mailbox in ipairs(mailboxes) do fields[i] = depth_field(mailbox) end
  self.mailboxes:load(fields)
end

-- Messages at 0, and notices at NOTICE.
function Mail:depth_of(mailbox)
  local depth = self.depths[mailbox]
  if depth then return depth end
  local messages, notices = unpack_from('>I4I4', self.mailboxes:get(depth_field(mailbox)) or u64(0))
  depth = { [0] = messages, [NOTICE] = notices }
  self.depths[mailbox] = depth
  return depth
end

function Mail:count(mailbox, kind, change)
  local depth = self:depth_of(mailbox)
  depth[kind], depth.changed = depth[kind] + change, true
  self.t.waiting = self.t.waiting + change
  self.changed = true
end

-- Removes a delivery, and its letter with the last. False if it was not waiting.
function Mail:settle(sequence)
  local page = self:page_of(sequence)
  local slot = page.slots[sequence % PAGE]
  if not slot then return false end
  local index, flags, mailbox, _, distance, _, bytes = unpack_from(SLOT, slot)
  page.slots[index], page.left[mailbox], page.changed = nil, true, true
  self:count(mailbox, bit.band(flags, NOTICE), -1)

  local first, pieces = u64(sequence - distance), 1
  if bit.band(flags, SHARED) ~= 0 then
    local shares, live = self.t:hash('shares'), nil
    live, pieces = unpack_from('>I4I4', shares:get(first))
    shares:set(first, live > 1 and pack('>I4I4', live - 1, pieces))
    if live > 1 then return true end
  end
  for piece = 0, pieces - 1 do self.letters:set(first .. pack('>I4', piece), false) end
  self.t.mail_bytes = self.t.mail_bytes - bytes
  return true
end

-- Stores a letter with those of its copies that `placed` lists. Returns its first sequence, and
-- the sequences of the archives' copies.
function Mail:place(letter, placed, kind)
  local first, archived, shared = self.next, {}, 0
  if #placed > 1 or #letter.pieces > 1 then
    shared = SHARED
    self.t:hash('shares'):set(u64(first), pack('>I4I4', #placed, #letter.pieces))
  end
  for i, piece in ipairs(letter.pieces) do self.letters:set(pack('>I8I4', first, i - 1), piece) end
  for i, copy in ipairs(placed) do
    local sequence, mailbox, archive = first + i - 1, letter.mailboxes[copy], letter.archives[copy]
    local page = self:page_of(sequence)
    page.slots[sequence % PAGE] = pack(SLOT, sequence % PAGE, archive + kind + shared, mailbox,
      copy - 1, i - 1, archive == ARCHIVE and NEVER or letter.expires_at, letter.bytes,
      letter.delivery_bytes)
    page.changed = true
    self.mailboxes:set(mailbox .. page_field(sequence), '')
    self:count(mailbox, kind, 1)
    if archive == ARCHIVE then table.insert(archived, sequence) end
  end
  self.next = first + #placed
  self.t.mail_bytes = self.t.mail_bytes + letter.bytes
  self.last = self.next - 1
  return first, archived
end

function Mail:save_page(field, page)
  local slots, due = {}, NEVER
  for index = 0, PAGE - 1 do
    local slot = page.slots[index]
    if slot then
      local _, _, mailbox, _, _, expires_at = unpack_from(SLOT, slot)
      slots[#slots + 1], page.left[mailbox], due = slot, nil, math.min(due, expires_at)
    end
  end
  self.t:hash('pages'):set(field, #slots > 0 and u64(due) .. table.concat(slots))
  for mailbox in pairs(page.left) do self.mailboxes:set(mailbox .. field, false) end
  if due == page.due then return end
  if page.due ~= NEVER then self.t:hash('expiry'):set(u64(page.due) .. field, false) end
  if due ~= NEVER then self.t:hash('expiry'):set(u64(due) .. field, '') end
end

function Mail:save()
  for number, page in pairs(self.pages) do
    if page.changed then self:save_page(u64(number), page) end
  end
  for mailbox, depth in pairs(self.depths) do
    if depth.changed then
      local messages, notices = depth[0], depth[NOTICE]
      self.mailboxes:set(depth_field(mailbox),
        messages + notices > 0 and pack('>I4I4', messages, notices))
    end
  end
  self.t.head = self.last or self.t.head
end

-- Reads what `describe_letter` in letters.cc wrote. Its pieces are the job's next arguments.
local function read_letter(read, arguments)
  local letter, copies = { mailboxes = {}, archives = {}, pieces = {} }, nil
  letter.accepted_at, letter.expires_at, letter.bytes, letter.delivery_bytes, copies =
    read('>I8I8I4I4I4')
  for i = 1, copies do letter.mailboxes[i], letter.archives[i] = read('>c8B') end
  for i = 1, math.ceil(copies / COPIES_PER_PIECE) do
    arguments.taken = (arguments.taken or 1) + 1
    letter.pieces[i] = arguments[arguments.taken]
  end
  return letter
end
