-- Put before every script. Times are whole microseconds, on Redis's clock.

local function clock()
  local time = redis.call('TIME')
  return time[1] * 1000000 + time[2]
end

-- Lua would write a large number with an exponent.
local function digits(n)
  return string.format('%.0f', n)
end

-- Expiry is set in milliseconds, and must not come early.
local function millis(micros)
  return digits(math.ceil(micros / 1000))
end
-- A record is a hash. Each slot has its data under its name, and under
-- "<name>.meta" the text "<since> <stored> <fresh until> <kept until> <provider>".

local FORMAT = '1'
local SLOTS = { 'good', 'weak', 'backup', 'spare' }

-- Returns nil for an entry that is absent or unreadable.
local function parse_meta(text)
  if not text then return nil end
  local since, stored, fresh, kept, provider = string.match(text, '^(%d+) (%d+) (%d+) (%d+) (.*)$')
  return since and {
    since = tonumber(since),
    stored = tonumber(stored),
    fresh = tonumber(fresh),
    kept = tonumber(kept),
    provider = provider,
  }
end

-- Returns the format, each slot's meta, and then any further fields. A record
-- of another format, or a key of another type, gives nil.
local function load_record(key, ...)
  local fields = redis.pcall('HMGET', key, 'v', 'good.meta', 'weak.meta', 'backup.meta', 'spare.meta', ...)
  if fields.err and not string.find(fields.err, 'WRONGTYPE', 1, true) then error(fields) end
  return fields[1] == FORMAT and fields or nil
end
-- A lease is a string: one flag, then its holder's token.

local QUIET, AWAITED = '0', '1'

-- Returns the token that holds a lease, if any, and whether someone awaits it.
local function holder(key)
  local value = redis.call('GET', key)
  if not value then return nil end
  return string.sub(value, 2), string.sub(value, 1, 1) == AWAITED
end

local function release(key, token, channel)
  local held_by, awaited = holder(key)
  if held_by ~= token then return end
  redis.call('DEL', key)
  -- Waiters also poll, so a refused PUBLISH only slows them.
  if awaited then redis.pcall('PUBLISH', channel, key) end
end

-- Points an alias at rest for at least ttl milliseconds, unless it points elsewhere.
local function offer_alias(key, rest, ttl)
  local target = redis.call('GET', key)
  if not target or (target == rest and redis.call('PTTL', key) < tonumber(ttl)) then
    redis.call('SET', key, rest, 'PX', ttl)
  end
end
-- Stores one entry and releases a lease. Returns 1 if it stored the entry.

local record, lease, alias, tombstone = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local slot, data, provider = ARGV[1] + 1, ARGV[2], ARGV[3]
local fresh, stale, since = tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6])
local rest, token, channel = ARGV[7], ARGV[8], ARGV[9]

local function store()
  local now = clock()
  since = math.min(since, now) -- another clock's time must not lock later work out

  local purged = tonumber(redis.call('GET', tombstone))
  if purged and since <= purged then return 0 end

  local fields = load_record(record)
  local kept = now + fresh + stale
  local expires, expired = kept, {}
  for i = 1, fields and #SLOTS or 0 do
    local meta = parse_meta(fields[1 + i])
    if meta and i == slot then
      if now < meta.kept and since < meta.since then return 0 end
    elseif meta and now < meta.kept then
      expires = math.max(expires, meta.kept)
    elseif meta then
      table.insert(expired, SLOTS[i])
    end
  end

  -- Redis holds only a script's first write to maxmemory, so that one must not be a needless DEL.
  if not fields and redis.call('EXISTS', record) == 1 then redis.call('DEL', record) end
  local meta = table.concat({ digits(since), digits(now), digits(now + fresh), digits(kept), provider }, ' ')
  redis.call('HSET', record, 'v', FORMAT, SLOTS[slot], data, SLOTS[slot] .. '.meta', meta)
  redis.call('PEXPIREAT', record, millis(expires))
  for _, name in ipairs(expired) do
    redis.call('HDEL', record, name, name .. '.meta')
  end

  if SLOTS[slot] == 'good' and fresh > 0 and rest ~= '' then
    redis.call('SET', alias, rest, 'PX', millis(fresh))
  end
  return 1
end

local stored = store()
if token ~= '' then release(lease, token, channel) end
return stored
