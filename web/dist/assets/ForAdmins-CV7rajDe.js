import{h as n}from"./index-BimUYtYm.js";function e({children:r}){return!n()&&r}export{e as F};
