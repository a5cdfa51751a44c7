import math


def reward(hand_position, button_position, button_to_goal, success):
    dx = hand_position[0] - button_position[0]
    dy = hand_position[1] - button_position[1]
    dz = hand_position[2] - (button_position[2] - 0.035)
    dist = math.sqrt(2.0 * dx * dx + dy * dy + 1.5 * dz * dz)

    reach = 1.0 - math.tanh(3.5 * dist)
    press = 2.0 * min(max(1.0 - button_to_goal / 0.0935, 0.0), 1.0)
    full = 1.5 * math.exp(-max(button_to_goal, 0.0) / 0.012)
    held = 1.0 if success else 0.0

    total = reach + press + full + held
    return total, {"reach": reach, "press": press, "fully_in": full, "success": held}


# /// rewardsmith
# {
#   "format": 1,
#   "task": {
#     "env": "robot/push-button",
#     "kwargs": {
#       "episode_length": 150
#     },
#     "spaces": "obs Array[39], action Array[4]"
#   }
# }
# ///
