name: example
retention_days: 7
cameras:
  lobby:
    source: rtsp://viewer:${LOBBY_PASSWORD}@lobby.example/stream
alerts:
  red-jacket:
    when: upper_color=red|purple backpack=yes
